"""Gives each framework an environment of its own, with the versions that its recipes name."""

import subprocess
import sys
from pathlib import Path

from inspector.recipes.book import Framework, frameworks

ENVIRONMENTS = Path(sys.prefix, "frameworks")
_ALSO_NEEDED = {"pydantic-ai": ["anthropic", "boto3"], "ai-sdk": ["zod"]}


def install(framework: Framework) -> None:
    folder, others = ENVIRONMENTS / framework.name, _ALSO_NEEDED.get(framework.name, [])
    if framework.language == "javascript":
        packages = [f"{name}@{version}" for name, version in framework.run_on.items()]
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, *packages, *others], check=True)
        return
    packages, uv = [f"{name}=={version}" for name, version in framework.run_on.items()], [sys.executable, "-m", "uv"]
    subprocess.run([*uv, "venv", "--quiet", "--clear", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--quiet", "--compile", "--python", folder, *packages, *others], check=True)


if __name__ == "__main__":
    for one in frameworks().values():
        print(f"Installing {one.title}", flush=True)
        install(one)
