"""Which parts of the package may know of which."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.making import ROOT

LAYERS = [
    "basics",
    "rules",
    "logs",
    "tokens",
    "prompts",
    "text",
    "caches",
    "hosts",
    "costs",
    "families",
    "diagnosis",
    "fixes",
    "wording",
    "recipes",
    "breakdown",
    "analysis",
    "results",
    "reports",
    "mending",
    "api",
    "comparing",
    "testing",
    "__init__",
    "tui",
    "recorder",
    "cli",
]


def test_each_layer_imports_only_from_those_above_it():
    for file in (ROOT / "inspector").rglob("*.py"):
        layer = file.relative_to(ROOT / "inspector").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            names = (
                [node.module]
                if isinstance(node, ast.ImportFrom)
                else [a.name for a in getattr(node, "names", ()) if isinstance(node, ast.Import)]
            )
            for package, _, rest in (name.partition(".") for name in names):
                assert layer == "tui" or not package.startswith("textual"), file
                assert layer in ("tui", "api", "reports") or package != "rich", file
                if package == "inspector" and (imported := rest.partition(".")[0]) in LAYERS:
                    assert LAYERS.index(imported) <= LAYERS.index(layer), file


def test_the_top_level_holds_only_entry_points_and_every_package_is_a_layer():
    entries = {
        one.stem for one in (ROOT / "inspector").iterdir() if one.suffix == ".py" or (one / "__init__.py").exists()
    }
    assert entries == set(LAYERS)
    assert sorted(one.stem for one in (ROOT / "inspector").glob("*.py")) == ["__init__", "cli", "testing"]


def test_nothing_outside_the_caches_asks_which_scheme_it_has():
    files = [
        file for file in (ROOT / "inspector").rglob("*.py") if file.parent.name not in ("caches", "schemes", "rules")
    ]
    asking = re.compile(r"caches\.schemes|rules\.scheme\b|call\.scheme (is|==|in) ")
    assert [file.name for file in files if asking.search(file.read_text(encoding="utf-8"))] == []


def test_the_engine_tests_for_no_providers_or_loggers_name():
    names = re.compile(
        "anthropic|claude|openai|gpt|gemini|deepseek|bedrock|vertex|azure|litellm|ollama|groq|qwen", re.I
    )
    for folder in ("text", "caches", "hosts", "families", "diagnosis", "fixes", "mending"):
        for file in (ROOT / "inspector" / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Compare | ast.ImportFrom):
                    assert not names.search(ast.unparse(node)), file


def test_the_source_imports_the_packages_that_it_declares_and_no_others():
    def plain(name):
        return re.sub(r"[-_.]", "-", re.match(r"[\w.-]+", name)[0]).lower()

    modules = set()
    for file in (ROOT / "inspector").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [one.name for one in node.names]
                modules.update(name.partition(".")[0] for name in names)
    owners = {"backports": ["backports.zstd"]} | packages_distributions()
    outside = modules - sys.stdlib_module_names - {"inspector", "compression"}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = project["dependencies"] + project["optional-dependencies"]["parquet"]
    assert {plain(owners.get(module, [module])[0]) for module in outside} == set(map(plain, declared))
