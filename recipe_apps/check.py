"""Records each app, puts the report's recipe into it word for word, and compares the new bill with the forecast.

python -m recipe_apps.check [FRAMEWORK...]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from string import Template

import inspector
from inspector.recipes.book import FRAMEWORK_NAMES, Framework, RecipeText, frameworks
from recipe_apps.running import run, with_recipe
from recipe_apps.workloads import BUSY, SLOW, workload

_APPS = Path(__file__).with_name("apps")
_NO_SIGN = {("litellm", "openai"), ("pydantic-ai", "converse")}  # the user agent is that of the provider's SDK
_MOST_POINTS = 0.03  # of hit rate
_MOST_ERROR = 0.05  # of the forecast's cost


def app_for(framework: Framework, need: str) -> str:
    stem = f"{framework.name}_{need}" if need == "summarise_later" else framework.name
    return next(_APPS.glob(f"on_{stem.replace('-', '_')}.*")).read_text(encoding="utf-8")


def holds(framework: Framework, entry: RecipeText, api: str, gap: int) -> bool:
    app, traffic = app_for(framework, entry.need), workload(entry.need, api, gap)
    if gap == SLOW:  # the app has the recipe already, and its entries expire
        recorded = run(framework, with_recipe(app, Template(entry.text).safe_substitute(ttl="5m")), traffic)
    else:
        recorded = run(framework, app, traffic)
    before = inspector.analyse(recorded.log, framework=framework.name if (framework.name, api) in _NO_SIGN else None)
    name = f"{framework.name:14}{api:10}{entry.need:27}{'1h' if gap == SLOW else '':3}"
    step = before.plan[-1] if before.plan else None
    wanted = Template(entry.text).safe_substitute(ttl="1h" if gap == SLOW else "5m").strip()
    if step is None or step.recipe is None or not step.recipe.text.endswith(wanted):
        print(f"{name}FAILS: the plan {[one.fix for one in before.plan]} does not end in this recipe", flush=True)
        return False
    recipe = step.recipe.text
    if size := re.search(r"~([\d,]+) tokens", step.change):
        recipe = recipe.replace("most_tokens", size[1].replace(",", ""))
    after = inspector.analyse(run(framework, with_recipe(app, recipe), traffic).log).summary
    forecast = before.summary.cost_usd - sum(one.saves_usd for one in before.plan)
    is_close = abs(after.cost_usd - forecast) <= _MOST_ERROR * forecast
    is_close &= abs(after.hit_rate - step.hit_rate_after) <= _MOST_POINTS
    print(
        f"{name}was {before.summary.hit_rate:6.1%} ${before.summary.cost_usd:.4f}"
        f"  forecast {step.hit_rate_after:6.1%} ${forecast:.4f}"
        f"  billed {after.hit_rate:6.1%} ${after.cost_usd:.4f}  {'ok' if is_close else 'FAILS'}",
        flush=True,
    )
    return is_close


def sends_the_same_when_recorded(framework: Framework) -> bool:
    entry = framework.recipes[0]
    app, traffic = app_for(framework, entry.need), workload(entry.need, entry.apis[0], BUSY)
    recorded, unrecorded = run(framework, app, traffic), run(framework, app, traffic, is_recorded=False)
    logged = [record["request"] for record in recorded.log]
    is_same = logged == recorded.bodies and _less_random_ids(logged) == _less_random_ids(unrecorded.bodies)
    print(f"{framework.name:14}{len(logged)} bodies, recorded and not: {'equal' if is_same else 'FAILS'}", flush=True)
    return is_same


def _less_random_ids(bodies: list[dict]) -> str:
    return re.sub(r"[0-9a-f]{32}", "", str(bodies))


def verdicts(framework: Framework) -> Iterator[bool]:
    if framework.language == "python":  # the others are recorded behind a base URL
        yield sends_the_same_when_recorded(framework)
    for entry in framework.recipes:
        for api in entry.apis:
            yield holds(framework, entry, api, BUSY)
            if "$ttl" in entry.text and entry.need.startswith("mark"):
                yield holds(framework, entry, api, SLOW)


if __name__ == "__main__":
    results = [verdict for name in sys.argv[1:] or FRAMEWORK_NAMES for verdict in verdicts(frameworks()[name])]
    print(f"{sum(results)} of {len(results)} hold")
    sys.exit(not all(results))
