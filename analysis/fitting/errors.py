"""The one error that fitting raises for its user."""


class Unfittable(ValueError):
    """The data, the settings or the stored results can't be fitted. The text is for the user."""
