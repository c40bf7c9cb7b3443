"""The argument checks, for the constructor of a user's model. They are defined in `thali.core.validate`."""

from thali.core.validate import (
    SettingError,
    require_between,
    require_choice,
    require_count,
    require_prior,
    require_within,
)

__all__ = ["SettingError", "require_between", "require_choice", "require_count", "require_prior", "require_within"]
