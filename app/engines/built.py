"""A built model, with its card and the records of its engines' checks."""

from dataclasses import dataclass

from ..catalog.model import Model
from ..tasks import task_of
from ..tasks.contract import Task
from ..tasks.runnable import Runnable
from .cache import CheckRecord, check_records


@dataclass(frozen=True, kw_only=True)
class BuiltModel(Runnable):
    """A model with its engine on disk."""

    model: Model
    detector: "BuiltModel | None" = None

    @property
    def task(self) -> Task:
        return task_of(self.model.task, self.spec)

    @property
    def parts(self) -> tuple["BuiltModel", ...]:
        """The networks of this model, the detector first."""
        return (self.detector, self) if self.detector else (self,)

    @property
    def checks(self) -> list[CheckRecord]:
        """The check record of each of this model's networks."""
        return [record for part in self.parts for record in check_records(part.network).values()]

    @property
    def precisions(self) -> set[str]:
        return {record.precision for record in self.checks}
