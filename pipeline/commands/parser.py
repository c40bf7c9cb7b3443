"""The parser of the `thali` command."""

import argparse

SWEEP_COMMANDS = {
    "run": "run what is missing of a sweep, then write its tables and report",
    "fit": "estimate parameters from people's responses, and compare models",
    "recover": "fit simulated participants, whose parameters are known",
    "sensitivity": "show which parameters matter, and where effects hold",
    "plan": "show a sweep's cells and tasks, what is done, and the time and disk that it needs",
    "submit": "run a sweep as Slurm jobs",
}
FOLDER_COMMANDS = {
    "status": "show how far a run has come, also while it runs",
    "report": "rebuild the tables and the report from whatever is stored",
    "export": "write the summary tables as CSV",
    "compact": "merge a store's small files",
}
EXAMPLES = """examples:
  thali run experiment=bars
  thali run study=mine/study.yaml model=ibp model.alpha=0.5,1,2 chains=8 out=runs/mine
  thali status out=runs/mine
  thali sensitivity experiment=bars_sensitivity
  thali data get six_types"""
DATA = ("thali data list", "thali data get NAME [out=FOLDER] [mirror=ADDRESS]")
KEYS = """keys:
  experiment=NAME          a ready-made sweep, such as bars; or several, as a,b,c or a set such as paper
  study=NAME|FILE.yaml     a built-in study, or your own: its file, or the folder of its study.yaml
  model=NAME               such as ibp or tibp; model._target_=MODULE.CLASS for your own
  sampler=NAME             mcmc (the default), gibbs or particle
  anneal=NAME              none (the default), linear, geometric or logarithmic
  model.alpha=2            a setting; likewise sampler.*, anneal.*, predict.*, response.* and human.*
  chains=4 seed=0          replicates in each cell and condition; the root seed
  out=FOLDER               where the results go (runs/NAME by default)
  executor=ray|local       all cores (the default), or this process alone

sweeps:
  model.alpha=0.5,1,2      anneal=linear,geometric      'model.theta=range(0.1,0.5,0.1)'
  'model.theta=linear(0.1,0.4,4)'      'model.alpha=log(0.1,10,5)'      zip=model.alpha,model.theta"""


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib import metadata

        print(f"thali {metadata.version('thali')}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    plain = argparse.RawDescriptionHelpFormatter
    description = "Sweep nonparametric Bayesian models of cognition and fit them to people."
    parser = argparse.ArgumentParser("thali", description=description, epilog=EXAMPLES, formatter_class=plain)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    for name, purpose in SWEEP_COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, epilog=KEYS, formatter_class=plain)
        command.add_argument("settings", nargs="*", metavar="KEY=VALUE")
        command.add_argument(
            "--config-dir", action="append", default=[], metavar="FOLDER", help="your own config groups"
        )
        command.add_argument("-m", "--multirun", action="store_true", help="accepted, as in Hydra, and not needed")
        if name == "submit":
            command.add_argument("--dry-run", action="store_true", help="print the scripts, and submit nothing")
            command.epilog = (
                f"{KEYS}\n\nSlurm:\n  slurm.mode=array|ray, and slurm.jobs, .nodes, .cpus, .time, .memory, .partition"
            )
    for name, purpose in FOLDER_COMMANDS.items():
        commands.add_parser(name, help=purpose, description=purpose).add_argument(
            "settings", nargs="*", metavar="out=FOLDER"
        )
    purpose = "list the public data sets that experiments use, or download one"
    command = commands.add_parser("data", help=purpose, description=purpose, usage="\n       ".join(DATA))
    command.add_argument("settings", nargs="*", help=argparse.SUPPRESS)
    return parser
