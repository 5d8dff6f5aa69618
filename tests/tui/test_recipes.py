from inspector.tui.keys import PANES
from tests.recipes.test_recipes import questions, sent_by


def test_the_fixes_pane_shows_a_steps_recipe(drive):
    @drive(sent_by("litellm/1.115.1", questions()))
    async def _(screen):
        await screen.press(PANES["fixes"])
        await screen.until(lambda: "In LiteLLM:" in screen.text)
        assert "cache_control_injection_points=points" in screen.text
