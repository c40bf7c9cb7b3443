"""The base of the models that judge arguments straight from one matrix over the entities, and do nothing else."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from thali.core.objects import ARGUMENTS, Objects
from thali.core.validate import SettingError
from thali.model.protocol import ClosedForm, Model, Posterior, Sampler
from thali.model.settings import Inference


class ArgumentModel(Model):
    kinds: ClassVar[tuple[str, ...]] = ("table", "similarity")
    takes_arguments: ClassVar[bool] = True
    _name: ClassVar[str]

    @abstractmethod
    def matrix(self, train: Objects) -> np.ndarray:
        """(entities, entities). It is the one draw's `matrix`."""

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        posterior = Posterior("exact", {}, [{"matrix": self.matrix(train)}])
        return ClosedForm(lambda: posterior)

    def check_test(self, train: Objects, test: Objects) -> None:
        if test.kind != ARGUMENTS:
            raise SettingError(f"model={self._name} judges only arguments, and the study has other test items")
