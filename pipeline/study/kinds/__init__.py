"""One reader for each kind of study, from its conditions' `train:` and `test:` to objects."""
