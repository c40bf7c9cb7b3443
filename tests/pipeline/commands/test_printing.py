import pandas as pd

from thali.pipeline.commands.printing import formatted


def test_a_small_parameter_keeps_its_digits_and_a_small_probability_does_not():
    values = [2.1e-11, -0.05, 0.0, 0.25, 1234.5, None]
    lines = formatted(pd.DataFrame({"estimate": values, "share": values}), any_scale=["estimate"]).split("\n")
    estimates, shares = zip(*(line.split() for line in lines[1:]), strict=True)
    assert estimates == ("2.10e-11", "-0.0500", "0.000", "0.250", "1234.500", "-")
    assert shares == ("0.000", "-0.050", "0.000", "0.250", "1234.500", "-")
