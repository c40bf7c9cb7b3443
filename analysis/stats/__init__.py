"""Statistics on plain arrays, which know nothing of studies or tables. Each module stands by itself.

montecarlo    Monte Carlo error, effective sample size and R-hat
verdicts      whether chains can be trusted
matching      which features of two draws are the same
correlation   how well predictions agree with people
"""
