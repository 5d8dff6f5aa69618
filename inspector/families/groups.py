"""Things that have been found to belong together."""

from collections.abc import Hashable
from typing import Generic, TypeVar

Member = TypeVar("Member", bound=Hashable)


class Groups(Generic[Member]):
    def __init__(self) -> None:
        self._leaders: dict[Member, Member] = {}

    def leader(self, member: Member) -> Member:
        """The same for all members of a group."""
        leaders = self._leaders
        if (leader := leaders.get(member, member)) not in leaders:
            return leader
        while leader in leaders:
            leader = leaders[leader]
        while member != leader:
            leaders[member], member = leader, leaders[member]
        return leader

    def join(self, one: Member, other: Member) -> None:
        if (first := self.leader(one)) != (second := self.leader(other)):
            self._leaders[second] = first
