"""Finds the recipe for a step."""

from string import Template
from typing import NamedTuple

from inspector.fixes.planner import Step
from inspector.recipes.book import Framework, RecipeText, frameworks
from inspector.recipes.needs import Need, need_of
from inspector.recipes.signs import framework_of

_COMMENT_SIGNS = {"python": "#", "javascript": "//"}


class Recipe(NamedTuple):
    """It holds nothing from the log, so a redacted report has it too."""

    framework: Framework
    text: str


def recipe_for(step: Step, named: str | None) -> Recipe | None:
    families = [gain.fix.case.family for gain in step.gains]
    if any(family.client for family in families):  # the user of a coding agent cannot edit it
        return None
    framework, *others = {frameworks()[named]} if named else set(map(framework_of, families))
    if framework is None or others or (need := need_of(step)) is None:
        return None
    entry = next((entry for entry in framework.recipes if _serves(entry, need)), None)
    if entry is None:
        return None
    versions = ", ".join(f"{package} {version}" for package, version in framework.run_on.items())
    lines = Template(entry.text).safe_substitute(ttl=need.ttl.name if need.ttl else "").strip()
    return Recipe(framework, f"{_COMMENT_SIGNS[framework.language]} Run on {versions}.\n{lines}")


def _serves(entry: RecipeText, need: Need) -> bool:
    if need.ttl and need.ttl.long and "$ttl" not in entry.text:
        return False
    return need.api in entry.apis and need.name == entry.need
