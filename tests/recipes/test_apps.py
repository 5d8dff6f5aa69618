"""`make recipes` is outside CI, so this keeps it from rotting unseen."""

from string import Template

import pytest

from inspector.recipes.book import frameworks
from recipe_apps.check import app_for
from recipe_apps.running import with_recipe


@pytest.mark.parametrize("framework", frameworks().values(), ids=frameworks())
def test_every_recipe_has_a_place_in_an_app(framework):
    for recipe in framework.recipes:
        text = Template(recipe.text).safe_substitute(ttl="5m").strip()
        mended = with_recipe(app_for(framework, recipe.need), text)
        assert text.splitlines()[-1] in mended
        if framework.language == "python":
            compile(mended, framework.name, "exec")
