# What every config key means. `thali COMMAND --help` prints the first sentence of each description, and the reference
# prints all of it. After changing a key, a default or a description, run `make docs`.
#
# `commands` are those that use a section's keys, and `listed_by` those whose help lists them one by one. `plan` and
# `submit` take the keys of whichever command they prepare. A part of a key in capitals is a name that the user chooses.

sections:
  basics:
    title: What to run
    commands: &all [run, fit, recover, sensitivity]
    listed_by: [run, fit, recover, sensitivity, check, plan, submit]
    keys:
      experiment: A ready-made set of keys, such as `bars`. Several [can run in turn](commands.md#several-experiments).
      study: The name of a built-in study, a study file, or a folder that holds a `study.yaml`.
        See [study files](study-files.md).
      model: The model, such as `ibp`, `crp_mixture` or `exemplar`. [Each model](models.md) has `model.*` keys of its own.
      model._target_: A model of your own, as `MODULE.CLASS`.
      sampler: The [sampler](samplers.md), which is `mcmc`, `gibbs`, `particle` or `local_map`.
      chains: The number of chains or other replicates in each cell and condition.
      seed: The root seed, from which every task's random numbers are derived.
      out: The folder for the results, which is `runs/NAME` unless you give one.
        NAME is the experiment's name, or else the study's.

  control:
    title: The control
    commands: [run]
    listed_by: [run]
    keys:
      control, control.KEY: The model on which the study's effects are tried too, or `none`. With `study`, it is the study's own
        [control](study-files.md#the-control).
        Its settings are keys such as `control.model.specificity`.
        Any `control` key replaces the whole of the study's control, so name the model too.

  experiments:
    title: Grids and experiment files
    commands: *all
    listed_by: [run]
    keys:
      zip: Swept keys that advance together instead of being crossed. See [sweeps](#sweeps).
      grid: In a file or from Python, a mapping from each swept key to its values.
      optional_models: In a file, the models of its grid that `thali run` leaves out, with a note, if they cannot take
        the study. A model that the command line names is never left out.
      command: The command that an experiment is for. By default it is `fit`, `recover` or `sensitivity` if the
        experiment has a section of that name, and otherwise `run`. With `command=run`, only the plain grid is run.
      experiments: In a file that has no other key, the members of a named set of experiments.

  chains:
    title: Markov chains
    choices: {sampler: [mcmc, gibbs]}
    commands: *all
    listed_by: [run]
    keys:
      sampler.sweeps: The number of sweeps in all, including burn-in. At most 100 million may be kept.
      sampler.burn_in: The number of first sweeps to drop, which is a fifth of them unless you give it.
      sampler.thin: The number of sweeps from one traced draw to the next.
      sampler.split_merge_every: The number of sweeps between tries at splits and merges, or 0 for never.
        Austerweil & Griffiths (2013) use 6.
      sampler.replicas: The number of replicas that `mcmc` runs at rising temperatures, with swaps between them. If you
        give neither this nor `sampler.passes`, pilot runs choose both for a chain of 500 sweeps or more.
      sampler.passes: The number of passes that each replica of `mcmc` makes in one sweep.
      sampler.evidence: The number of passes that each chain spends on the log evidence after its last sweep, or 0 for
        none. Start with 20,000.
      sampler.init: Where a chain starts, such as `search`, `empty`, `prior` or an `.npz` file.
        See [starts](samplers.md#where-a-chain-starts).

  extending:
    title: Extending chains
    commands: [run, sensitivity]
    listed_by: [run]
    keys:
      extend.most_sweeps: The most sweeps that a chain may have, as it is extended until it converges.
        Each round is twice as long as the last, so useful budgets are 3, 7, 15 or 31 times `sampler.sweeps`, and so on.
        See [Run until the chains converge](../guide/convergence.md#run-until-the-chains-converge).
      extend.r_hat: A stricter target for R-hat, such as 1.01. It is above 1 and at most 1.05.
      extend.ess: A stricter target for the bulk ESS of all chains together, such as 400. It is at least 100.

  annealing:
    title: Annealing
    commands: *all
    listed_by: [run]
    keys:
      anneal: How a chain cools during burn-in, which is `none`, `linear`, `geometric` or `logarithmic`.
        See [annealing](samplers.md#annealing).
      anneal.start: The first temperature, of at least 1. It has no effect with `anneal=none`.
      anneal.schedule: The schedule's name, which `anneal` sets for you.

  filters:
    title: Particle filters
    choices: {sampler: [particle]}
    commands: *all
    listed_by: [run]
    keys:
      sampler.particles: The number of particles, from 1 to 10 million.
        Times the number of training objects, it may be 10⁹ at most.
      sampler.resampling: The scheme, which is `systematic`, `stratified`, `residual` or `multinomial`.
      sampler.resample_below: Resample when the effective sample size is below this share of the particles.
      sampler.refresh: The number of sweeps after each object. In a feature model they redraw images, shifts and
        inferred parameters, but not which features the earlier objects own. In a mixture they happen only with `revise`.
      sampler.revise: Whether those sweeps may change what was decided about earlier objects.
        In a feature model they are then full `mcmc` sweeps.
      sampler.shuffle: Whether each replicate sees the objects in a random order of its own.

  local_map:
    title: Local MAP
    choices: {sampler: [local_map]}
    commands: *all
    listed_by: [run]
    keys:
      sampler.shuffle: Whether random orders of presentation replace the study's order.
      sampler.orders: The number of shuffled orders that one replicate averages over. It is at most 100,000, and does
        not depend on `predict.draws`. If the objects have no more orders than this, each order is taken once.
      sampler.ties: Which of several equally probable clusters is joined, the `oldest`, the `newest` or a `random` one.
        A new cluster counts as the newest.

  predictions:
    title: Predictions and stored draws
    commands: *all
    listed_by: [run]
    keys:
      predict.draws: The most draws that a chain contributes to predictions.
      predict.new_features: Whether a test item may bring features, or a cluster, of its own.
      predict.each_object: Whether a particle filter also predicts after each training object.
        The results are in the [`curves`](tables.md#curves) table.
      keep.feature_draws: The most draws whose features or partitions are stored, besides the best draw.

  response:
    title: The response rule
    commands: *all
    listed_by: [run]
    keys:
      response: The [response rule](../guide/comparing.md#choose-a-response-rule), which is `luce`, `ratio`,
        `falling` or `surprisal`.
        Changing it or any of its keys runs no new chain.
      response.gamma: The Luce exponent, above 0.
      response.denominator: Whether the rule has a denominator.
      response.reference: Whether the denominator is the `total` over the test items or the `best` item's term.
      response.background: With `pixels`, an image is scored against independent pixels, and with `none` it is not.
      response.runs: Whether `each` run of a stochastic learner responds, or the `average` of the runs does.
      response.link: Whether the response is `rising` with the probability, is `falling` with it, or is its `surprisal`.

  fit:
    title: Fitting
    commands: [fit, recover]
    listed_by: [fit, recover]
    keys:
      fit.parameters.KEY: Bounds such as `log(0.1,10)` to fit this key, or a value to fix it.
        It applies to every model that has the key. See [bounds and priors](fitting.md#bounds-and-priors).
      fit.models.NAME.KEY: A setting of one of the models to compare, as bounds or as a value.
        `fit.models.NAME=null` leaves that model out.
      fit.predictors.KEY: The covariates on which this fitted key depends, such as `[arm,age,arm:age]`.
        See [Compare groups and conditions](../guide/groups.md).
      fit.likelihood: The likelihood, which is `choice`, `yes_no`, `rating`, `ordinal`, `continuous` or `means`.
        By default it is [chosen from the data](fitting.md#likelihoods). A [class of your own](../guide/own-model.md#your-own-likelihood)
        is named as `MODULE.CLASS`.
      fit.scale: The ends of the rating scale or of the range of responses, such as `[0,100]`.
        By default they are the least and the greatest response.
      fit.hold_out: How responses are held out, which is by `past`, `session`, `condition`, `block` or `response`.
        The [default](fitting.md#held-out-responses) depends on the data.
      fit.folds: The number of parts in which a participant's responses are held out.
        It is from 2 to 50, and has no effect with `fit.hold_out=past`.
      fit.draws: The number of effective posterior draws that each person's fit aims for.
        It is from 100 to 100,000. The fit of a stochastic learner aims for a quarter as many.
      fit.learners: The most runs of a stochastic learner at one setting. On trials the default is 2,560 divided by the
        number of particles, but from 4 to 1,024. On test items it is 64.
      fit.pointwise_draws: The number of draws whose log likelihood is stored for each response, for ArviZ.
        It is from 0 to twice `fit.draws`.
      fit.group: Whether one setting is also fitted to everybody together.
      fit.without_group: The names of models that get no such fit. It is slow for a random learner with many parameters.
      fit.emulate: The names of deterministic models that are slow, and should be emulated.

  emulation:
    title: Fitting through an emulator
    commands: [fit, recover]
    listed_by: [fit, recover]
    keys:
      fit.design: Whether the first simulated points are a `sobol` design or a `grid`.
        The default is `grid` if every fitted key is swept, and otherwise `sobol`, which fills the space evenly.
      fit.points: The number of first points, which is 8 per fitted parameter of the model unless you give it.
        With the points of all rounds, there may be at most 2,000.
      fit.rounds: The most rounds of refinement.
      fit.batch: The number of points in each round and in the final test.
        The default is one for every 4 people, but from 4 to 16.
      fit.tolerance: Refinement stops when no person's error exceeds this many nats.
      fit.repeats: The number of fresh seeds on which the group's optimum is measured again.

  recover:
    title: Recovery
    commands: [recover]
    listed_by: [recover]
    keys:
      recover.participants: The number of simulated participants for each model. It is from 3 to 10,000.
        With `recover.effect` it is the size of an experiment, and there may be several.
      recover.trials: The number of trials in each run of learning, if not the study's own.
      recover.repeats: How many times each simulated participant gives every response.
      recover.spread: How spread out the true parameters are, as a share of the prior's spread. It is from 0.01 to 1.
      recover.effect: One or more effect sizes, as Cohen's d, for which to work out the power.
        See [Work out the power](../guide/groups.md#work-out-the-power).
      recover.experiments: The number of simulated experiments for each effect, term and size.
      recover.pool: The number of simulated people from whom those experiments draw.
        The default is five times the largest experiment, and at least 300.
      recover.correlation: The correlation between a person's true parameters in two conditions, from 0 to below 1.

  sensitivity:
    title: Sensitivity
    commands: [sensitivity]
    listed_by: [sensitivity]
    keys:
      sensitivity.parameters.KEY: The bounds within which this key varies, as `linear(LOW,HIGH)` or `log(LOW,HIGH)`.
        The key is uniform on that scale. It may be any number that can be swept, such as `sampler.particles` or
        `response.gamma`, except `seed` and a parameter that the model infers under a `_prior`.
      sensitivity.method: The method, which is `sobol`, `morris`, or both as `sobol,morris`.
      sensitivity.samples: The number of Sobol samples, which must be a power of 2.
        With D parameters, each sample costs D + 3 cells.
      sensitivity.trajectories: The number of Morris trajectories. Each costs D + 2 cells.
      sensitivity.outputs: The [outputs](tables.md#sensitivity) to analyse, if not all of them.
        The report draws them in this order.

  human:
    title: Human data
    commands: *all
    listed_by: [run, fit, check]
    keys:
      human.path: The responses, as a file, a folder, or a pattern such as `data/*.csv`.
      human.columns.ROLE: The file's own name for a column, such as `participant`, `item` or `response`.
        See [the roles](study-files.md#human-data).
      human.recode.ROLE.VALUE: The study's name for a value of the file's `item`, `condition` or `response`.
        In a wide table, the first two map column names.
      human.trials: Says that the rows are trials of learning, with `choices` or `ratings` as responses.
        See [trials of learning](study-files.md#trials-of-learning).
      human.order: The columns that put a participant's trials in order, such as `[block,trial]`.
      human.padding: Whether the rows after a sequence's last response only pad it. That happens when people stop on
        reaching a criterion. Learning curves count those rows as correct, and no fit scores them.
      human.covariates: The columns that hold one value for each person, such as `[arm,age]`.
        `human.covariates.COLUMN` says that one is a `number` or a `group`, or lists its levels.
      human.within: The columns that name a condition within a person. They are given as covariates are.
      human.options: The columns that name the test items on offer in a choice.
      human.resample: Whether drawn curves are read off at the test items.

  data:
    title: Stimuli that a study leaves to you
    commands: *all
    listed_by: [run, check]
    keys:
      data.path: The file of stimuli, for a study that does not name its own.

  scenes:
    title: Generated scenes
    commands: *all
    listed_by: [run, check]
    keys:
      scenes.replicates: The number of times that each condition's shapes and scenes are drawn.
        It replaces that of a study whose [scenes are generated](study-files.md#generated-scenes).
      scenes.seed: The seed of those drawings, which is the study's own, or else `seed`.

  tables:
    title: Reading a table
    commands: *all
    listed_by: [fit, check]
    keys:
      human.keep.COLUMN, data.keep.COLUMN: Keep only the rows that have this value, or one of this list.
        Write `""` for an empty entry.
      human.drop.COLUMN, data.drop.COLUMN: Leave out the rows that have this value, or one of this list.
      human.distinct, data.distinct: Of the rows that agree in these columns, keep only the first.
      human.derive.NAME, data.derive.NAME: A [derived column](study-files.md#derived-columns), computed from others.
      human.split.COLUMN, data.split.COLUMN: Make a row for each match of this regular expression in the column.
        It can, for example, separate the members of a list.
      human.stack.NAME, data.stack.NAME: Make one column of a wide table's columns, such as `key_{trial}`.
        See [wide files](study-files.md#wide-files).
      human.join, data.join: Another table whose columns are looked up by a key, with `path` and `by`.
        See [joining tables](study-files.md#joining-tables).
      human.missing, data.missing: Codes for a missing response or stimulus value, such as `-99`.
        See [codes](study-files.md#codes).
      human.missing.COLUMN, data.missing.COLUMN: Codes for a missing value in this column alone.
      human.table, data.table: The sheet, variable or JSON key to read, in a file that has several.
        With `*`, every one that matches is read.
      human.header, data.header: The column names, for a file that has none.
      human.decimal, data.decimal: The decimal mark, if the column does not settle what `1,250` means.
        It is `.` or `,`.
      human.encoding, data.encoding: The encoding of text that is neither Unicode nor Western European.
        Examples are `cp1251` and `shift_jis`.

  execution:
    title: Where and how tasks run
    commands: *all
    listed_by: [run]
    keys:
      executor: Where tasks run, which is `ray`, plain `processes`, this `local` one, or a `slurm` allocation.
        All [executors](commands.md#executors) give the same numbers.
      executor.workers: The number of workers on this machine, which is one per usable core unless you give it.
      executor.address: The `HOST:PORT` of a Ray cluster that is already running.
      executor.name: The executor's name, which `executor` sets for you.
      shard: With `i/n`, run every n-th task and write no summary. Count i from 1 to n, or from 0 to n − 1.
        With `last`, finish what the shards began, unless some of their tasks are missing.
      limits.failures: Stop if this many tasks, which are run first, all fail. They are taken from all over the grid.
      limits.task_seconds: A task fails if it runs for longer than this. The time is summed over its resumes.
        Code that is stuck in a compiled kernel cannot be ended under `executor=local`.
      limits.checkpoint_seconds: How often the state of an unfinished task is written.

  slurm:
    title: Slurm
    commands: [submit]
    listed_by: [submit]
    keys:
      slurm.mode: Submit a job `array`, or one job that runs `ray` over several nodes.
      slurm.jobs: The number of jobs in the array.
      slurm.nodes: The number of nodes, with `slurm.mode=ray`.
      slurm.cpus: The number of cores for each job of the array, or on each node.
      slurm.time: The time limit of each job. In YAML, put it in quotes.
      slurm.memory: The value of sbatch's `--mem`. By default it is [estimated from the plan](commands.md#thali-submit).
      slurm.partition: The value of sbatch's `--partition`.
      slurm.account: The value of sbatch's `--account`.
      slurm.options: More sbatch options, as in `"slurm.options=['--qos=long']"`.
      slurm.setup: Shell lines to run first, as in `"slurm.setup=['module load python']"`.

# A model that `extends` another has all of its keys, and describes only those that it adds or changes.
models:
  ibp:
    keys:
      model.alpha: The mean number of features that an object owns. This is α, above 0 and below 10,000.
      model.epsilon: &epsilon The probability that a pixel is on with no feature behind it. This is ε, between 0 and 1.
      model.lam: &lam The probability that a feature turns its pixel on. This is λ, between 0 and 1.
      model.theta: &theta The probability that a pixel of a feature is ink. This is θ, between 0 and 1.
      model.alpha_prior: The `[shape, rate]` of a Gamma prior, under which `alpha` is inferred.
      model.epsilon_prior: The `[a, b]` of a Beta prior, under which `epsilon` is inferred.
      model.lam_prior: The `[a, b]` of a Beta prior, under which `lam` is inferred.
      model.theta_prior: The `[a, b]` of a Beta prior, under which `theta` is inferred.
        It cannot be combined with a coupling.
      model.concentration: The smaller it is, the more objects share their features. This is c, above −σ and below 10⁶.
        When it is small, a feature that was always present is expected almost surely.
      model.discount: The larger it is, the more features are rare. This is σ, at least 0 and below 1.
        The number of features grows as N<sup>σ</sup>.
      model.coupling: The strength of the [contiguity prior](#the-contiguity-prior), from 0 to 5.
      model.label_bits: &label_bits The number of [bits](#label-bits) per category that are appended to a labelled image.

  tibp:
    extends: ibp
    keys:
      model.translations: The axes along which features move, which are `both`, `horizontal`, `vertical` or `none`.
      model.edges: Whether shifts `wrap` around the edges or `clip` at them. With `wrap`, what leaves by one edge enters
        by the other. With `clip` it is lost, and shifts go up to half the image either way.
      model.rotations: The angles in degrees anticlockwise, such as `[0,90,180,270]`.
        The value `published` stands for 0, 15, 30 and 45.
      model.scales: The scale factors, such as `[2/3,1,1.5]`.
        The value `published` stands for 3/8, 3/7, 3/5, 5/7, 1, 7/5, 11/7, 5/3, 11/5, 7/3 and 11/3.
      model.pi: With both lists, the probability that a feature is one that rotates rather than scales.
      model.mirror: Whether an object may also have a feature's mirror image, which is `left_right`, `up_down` or
        `none`. The feature is mirrored before it is rotated or scaled.
      model.beam_width: With a width from 1 to 10,000, a beam of that many ways estimates
        [the probability of a new image](#the-probability-of-a-new-image). It is much faster where a few features
        have thousands of transformations.

  tibp_shapes:
    keys:
      model.tile: &tile The width and height in pixels of one place of the grid of shapes. Generated scenes of square shapes supply it, and for other images it must be given.
      model.alpha: The mean number of chunks that a scene has. This is α, above 0 and below 10,000.
      model.epsilon: The probability that a place has a given shape with no chunk behind it. This is ε, between 0 and 1.
      model.lam: The probability that a chunk shows each of its shapes. This is λ, between 0 and 1.
      model.theta: The prior probability that a chunk has a given shape in a given place. This is θ, between 0 and 1.
      model.alpha_prior: The `[shape, rate]` of a Gamma prior, under which `alpha` is inferred.
      model.epsilon_prior: The `[a, b]` of a Beta prior, under which `epsilon` is inferred.
      model.lam_prior: The `[a, b]` of a Beta prior, under which `lam` is inferred.
      model.theta_prior: The `[a, b]` of a Beta prior, under which `theta` is inferred.
      model.translations: The axes along which chunks move, which are `both`, `horizontal`, `vertical` or `none`.

  frequency:
    keys:
      model.tile: *tile
      model.smoothing: The pseudo-count of each shape, and of an empty place. It is above 0.

  associative:
    extends: frequency
    keys: {}

  ibf:
    keys:
      model.alpha: The mean number of features that an object owns. This is α, above 0 and below 100.
      model.beta: The smaller it is, the more often features share an image. This is β.
      model.epsilon: *epsilon
      model.lam: *lam
      model.theta: *theta

  linear_gaussian:
    keys:
      model.alpha: The mean number of features that an object owns.
      model.sigma_y: The standard deviation of a feature's pixels about 0.
      model.sigma_x: The standard deviation of the noise. It must be at least `sigma_y` / 1,000.
      model.label_bits: *label_bits

  crp_mixture:
    keys:
      model.alpha: The concentration of the CRP, which favours more clusters as it grows. This is α.
      model.beta: &beta The pseudo-count of each level of a discrete column.
      model.target_beta: The pseudo-count for target columns, which is `beta` unless you give it.
      model.mean: &mean The prior mean of a continuous column, which is the column's own mean unless you give it.
      model.mean_weight: &mean_weight The number of observations that the prior mean is worth.
      model.sd: &sd The prior standard deviation within a cluster, which is half the column's unless you give it.
      model.sd_weight: &sd_weight The number of observations that the prior standard deviation is worth.
      model.alpha_prior: &alpha_prior The `[shape, rate]` of a Gamma prior, under which `alpha` is inferred.
      model.beta_prior: The `[shape, rate]` of a Gamma prior, under which the pseudo-counts are inferred.
        Each level of each column then has its own.
      model.betas: &betas A list with a pseudo-count for each discrete column that is not a target, in place of `beta`.
      model.means: &means A list with a prior mean for each continuous column that is not a target, in place of `mean`.
      model.sds: &sds A list with a prior standard deviation for each such column, in place of `sd`.
      model.decay: The rate of forgetting. An object's weight in its cluster is exp(−decay × trials since it). Above 0,
        it needs `sampler=particle` or `sampler=local_map`.

  latent_cause:
    extends: crp_mixture
    keys: {}

  crosscat:
    extends: crp_mixture
    keys:
      model.alpha_prior: The `[shape, rate]` of a Gamma prior, under which each view infers its own `alpha`.
      model.view_alpha: The concentration of the CRP that groups the columns into views.
      model.view_alpha_prior: The `[shape, rate]` of a Gamma prior, under which `view_alpha` is inferred.
      model.decay: It must be 0, since CrossCat's samplers see all the objects at once.

  irm:
    keys:
      model.alpha: The concentration of each domain's CRP.
      model.alpha_prior: The `[shape, rate]` of a Gamma prior, under which each domain infers its own `alpha`.
      model.beta: A block's pseudo-count of links. Below 1, blocks tend to be full or empty.
      model.absent_beta: A block's pseudo-count of absent links, which is `beta` unless you give it.

  ncrp:
    keys:
      model.alpha: The concentration of the CRP at every node.
      model.depth: The number of levels below the root, up to 20.
      model.target_beta: The pseudo-count of each label at a node. A small value gives each node few names.
      model.beta: *beta
      model.mean: *mean
      model.mean_weight: *mean_weight
      model.sd: *sd
      model.sd_weight: *sd_weight
      model.betas: *betas
      model.means: *means
      model.sds: *sds

  forms:
    keys:
      model.theta: The factor by which each cluster lowers a structure's prior. A tree's inner clusters don't count.
      model.mean_length: The mean of the exponential prior on each edge's length, and on 1/σ.
      model.effective_features: How many features the data count as. With null, a table's are counted, and a similarity
        matrix counts as 1,000.
      model.forms: The form that is allowed, such as `tree`, or a list of those that are. With null, all six are.

  gp:
    keys:
      model.kernel: The [kernel](#kernels), such as `se`, `linear+se` or `linear|se`.
      model.kernel_weights: The prior weights of alternative kernels, such as `[10,1]`. By default they are equal.
      model.length_scale: The length scale of each term that does not give its own. This is ℓ.
      model.period: The period of each periodic term that does not give its own. This is p.
      model.degree: The degree of each polynomial term that does not give its own. This is d, up to 20.
      model.amplitude: The kernel is multiplied by the square of this.
      model.noise: The standard deviation of the noise. The `sd` of a prediction includes it.
      model.standardize: Whether the other keys are in standard deviations of the training points, about their mean.
        If not, they are in the data's units, about 0. Predictions and `log_evidence` are in the data's units either way.

  gp_mixture:
    extends: gp
    keys:
      model.alpha: The concentration of the CRP that groups the points.
      model.alpha_prior: *alpha_prior
      model.input_sd: The typical spread of a cluster's inputs. Each cluster has its own normal distribution of inputs,
        so a function can hold in one region only. With `null`, clusters do not depend on the inputs.

  exemplar:
    keys:
      model.specificity: How fast similarity falls with distance. It is above 0 and below 700.
      model.background: The weight of the background, counted in exemplars. A value near 0 gives the classic model.
      model.decay: How fast an exemplar's weight fades. The weight is exp(−decay × the trials since it was seen).
      model.attention: A positive weight for each column or pixel that is not a target. By default they are equal.

  transformed_exemplar:
    extends: exemplar
    keys:
      model.translations: The axes along which a copy of an image may be shifted, which are `both`, `horizontal`,
        `vertical` or `none`.
      model.edges: Whether shifts `wrap` around the edges or `clip` at them, as in [`tibp`](#tibp).
      model.rotations: The angles by which a copy may be rotated, as in `tibp`.
      model.scales: The factors by which a copy may be scaled, as in `tibp`.
      model.pi: With both lists, the probability that a copy is rotated rather than scaled.
      model.mirror: Whether a copy may be a mirror image, which is `left_right`, `up_down` or `none`.

  gcm:
    keys:
      model.specificity: How fast similarity falls with distance. This is c, at least 0.
      model.attention: A weight of at least 0 for each column or pixel that is not the target. By default they are equal
        and sum to 1. Fit them with `simplex(SIZE)`.
      model.bias: A response bias for each level of the target. By default they are equal.
      model.gamma: The response-scaling exponent γ, above 0. In a fit to choices it does the work of `response.gamma`.
      model.background: What is added to each category's similarity, so that a learner with few memories guesses. It is
        0 in the classic model.
      model.decay: How fast a memory fades. Its weight is exp(−decay × the trials since it was stored).
      model.distance_power: The exponent r of the metric, from 0.1 to 10. It is 1 for city-block distance, and 2 for
        Euclidean.
      model.similarity_power: The exponent p of the gradient, from 0.1 to 10. It is 1 for an exponential gradient, and 2
        for a Gaussian one.

  prototype:
    extends: gcm
    keys: {}

  alcove:
    keys:
      model.specificity: How fast a node's activation falls with distance. This is c.
      model.phi: How sharply the outputs decide the choice. This is φ. In a fit to choices it does the work of
        `response.gamma`.
      model.learning_rate: The learning rate of the weights, λ<sub>w</sub>.
      model.attention_rate: The learning rate of attention, λ<sub>α</sub>. With 0, attention stays as it starts.
      model.initial_attention: The first attention to each column or pixel that is not the target. By default they are
        equal and sum to 1.
      model.humble: Whether an output beyond its teacher's value counts as no error.
      model.wrong_teacher: The teacher of a category that is not the right one, from −1 to 0.
      model.background: With this constant b, above 0, P(category) is proportional to max(output, 0) + b, and `phi` plays
        no part.
      model.normalize: Whether attention keeps a sum of 1. Its steps are then centred on 0, and the result is rescaled.

  sustain:
    keys:
      model.focus: How much the most sharply tuned dimensions dominate. This is r, at least 0.
      model.competition: How little the other clusters inhibit the winner. This is β, at least 0.
      model.consistency: How sharply the outputs decide the choice. This is d. In a fit to choices it does the work of
        `response.gamma`.
      model.learning_rate: The learning rate of positions, tunings and weights. This is η, from 0 to 1.

  similarity_coverage:
    keys:
      model.similarity_weight: The weight of similarity, from 0 to 1. Coverage has the rest. This is α.
      model.measure: How features give a similarity. It is `matching`, or `jaccard` for binary columns.

  covariance:
    keys: {}

  pca:
    keys:
      model.components: The most components. Those with a standard deviation below `noise` are dropped.
      model.noise: The least standard deviation of the residual.
      model.label_bits: *label_bits

  ica:
    extends: pca
    keys: {}

  rescorla_wagner:
    keys:
      model.learning_rate: The learning rate, from 0 to 1. On each trial Thali caps it at 1 / Σ cue², beyond which the
        expectation would overshoot the outcome.
      model.extinction_rate: The rate on trials without the outcome, which is `learning_rate` unless you give it.
      model.initial: The expectation before any learning, from 0 to 1.
      model.floor: The forecast is the expectation, kept at least this far from 0 and 1.

  pearce_hall:
    keys:
      model.learning_rate: The fixed part of the learning rate. This is κ, from 0 to 1.
      model.associability_rate: How fast associability follows surprise. This is η, from 0 to 1. With 0, the model is
        `rescorla_wagner`.
      model.initial_associability: Each cue's associability before any learning, from 0 to 1.
      model.initial: The expectation before any learning, from 0 to 1. By default all levels are equally expected.
      model.floor: The forecast is the expectation, kept at least this far from 0 and 1.

  polynomial:
    keys:
      model.degree: The degree, from 0 to 20.
      model.noise: The standard deviation of the noise. It changes only the `sd` and the density of predictions.
      model.standardize: Whether `noise` is in standard deviations of the training outputs, or in the data's units.
