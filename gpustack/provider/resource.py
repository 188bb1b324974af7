"""The life cycle of one kind of resource, on plain values."""

import abc
from collections.abc import Callable, Collection
from typing import ClassVar, NamedTuple

from . import marks
from .context import DEFAULT_TIMEOUT, Context
from .diff import Diff, diff_inputs
from .errors import ProviderError
from .values import Properties

Function = Callable[[Context, Properties], Properties]
"""A provider function: takes its arguments and returns its result."""


class Created(NamedTuple):
    """A new resource."""

    id: str
    state: Properties


class Found(NamedTuple):
    """A resource as it is now."""

    state: Properties
    inputs: Properties | None = None
    """The inputs that would give this state, so that drift shows. None keeps the stored ones."""


class ResourceType(abc.ABC):
    """One kind of resource. A single instance serves all of them, from several threads.

    Only `check`, `diff` and `preview` ever see `UNKNOWN`. Secrets arrive as plain values.
    """

    replace_on: ClassVar[Collection[str]] = ()
    """Dotted paths of the inputs that cannot change in place."""
    delete_before_replace: ClassVar[bool] = False
    """Whether the old resource must go before its replacement can exist."""
    secret_outputs: ClassVar[Collection[str]] = ()
    """Properties that are secret whatever the inputs are."""
    stable_outputs: ClassVar[Collection[str]] = ()
    """Outputs that no update changes. They stay known in its preview."""
    timeout: ClassVar[float] = DEFAULT_TIMEOUT
    """Seconds for one call, unless the resource has `custom_timeouts`."""

    def mark(self, context: Context, inputs: Properties) -> str:
        """A text to put on the resource in the very request that makes it, as a tag or a note.

        It derives from the URN and the `replace_on` inputs. So a `create` that finds it has found
        the work of an earlier one that crashed, and may `context.adopt` that and nothing else.
        """
        return marks.mark(context.urn, inputs, self.replace_on)

    def check(self, context: Context, old_inputs: Properties, inputs: Properties) -> Properties:
        """Returns the inputs with their defaults, or raises `InputError` with every fault."""
        return inputs

    def diff(
        self,
        context: Context,
        id: str,
        state: Properties,
        old_inputs: Properties,
        inputs: Properties,
    ) -> Diff:
        """Tells what differs, and whether that takes a replacement."""
        return Diff(diff_inputs(old_inputs, inputs, self.replace_on), self.delete_before_replace)

    def preview(self, context: Context, state: Properties | None, inputs: Properties) -> Properties:
        """Predicts the outputs of a create (no state) or an update. Those left out are unknown."""
        stable = {name: state[name] for name in self.stable_outputs if state and name in state}
        return stable | inputs

    @abc.abstractmethod
    def create(self, context: Context, inputs: Properties) -> Created:
        """Makes the resource. Call `context.record` as soon as it exists, before any wait."""

    @abc.abstractmethod
    def read(
        self, context: Context, id: str, state: Properties, inputs: Properties
    ) -> Found | None:
        """Looks the resource up; None means that it is gone. An import has only the id."""

    def update(
        self,
        context: Context,
        id: str,
        state: Properties,
        old_inputs: Properties,
        inputs: Properties,
    ) -> Properties:
        """Changes the resource in place, or finishes a failed call, and returns its state."""
        raise ProviderError(f"cannot update {id} in place; run `pulumi up --replace` with its URN")

    @abc.abstractmethod
    def delete(self, context: Context, id: str, state: Properties, inputs: Properties) -> None:
        """Removes the resource. One that is already gone is no error."""
