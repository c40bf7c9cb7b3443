# Error-driven learning whose rate follows surprise. Its keys are the arguments of this class.
_target_: thali.model.baselines.PearceHall
