"""The console and the report in Chromium. Each test fails on a console error or a request to anywhere else."""

import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

import vedette
from vedette import risk

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, folder):
    """A page on the console of ``folder``."""
    command = [sys.executable, "-m", "vedette", "serve", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, browser.new_page() as page:
        try:
            link, problems = server.stdout.readline().strip(), []
            assert link.startswith("http://127.0.0.1:")
            own = (link.partition("?")[0], "file:", "data:")
            page.on("console", lambda message: problems.append(message.text))
            page.on("pageerror", problems.append)
            page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
            page.goto(link)
            yield page
            assert problems == []
        finally:
            server.terminate()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def test_open_filter_drill_down_give_a_verdict_and_reload(page, case, folder):
    first, rows = case.ranked[0], page.locator(".ranking li")
    expect(rows).to_have_count(len(case.ranked))
    page.get_by_label("At least").select_option("high")
    press(page, "Filter")
    expect(rows).to_have_count(1)
    rows.get_by_role("link").click()
    page.get_by_role("link", name="Show the events").first.click()
    expect(page.locator("table")).to_contain_text(first.suspects[0])
    page.go_back()
    page.get_by_label("Note", exact=True).fill("The red team")
    page.keyboard.press("Enter")
    press(page, "Benign")
    page.wait_for_url("**/verdicts")
    page.reload()
    expect(page.locator(".crossings li")).to_contain_text(["The red team"])
    page.get_by_role("link", name="Incidents").click()
    expect(rows).to_have_count(len(case.ranked) - 1)

    vedette.undo_verdict(folder, first.id)  # The open page notices.
    expect(rows).to_have_count(len(case.ranked))

    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((folder / "report.html").as_uri())
    expect(page.get_by_role("heading", name=first.title)).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_draw_a_tree_toggle_evidence_and_acknowledge_its_alarm(page, folder):
    goal = page.locator("#assessment h2")
    page.get_by_role("link", name="Risk", exact=True).click()
    page.get_by_label("New tree").fill("fraud")
    press(page, "Draw")
    page.get_by_label("Child, new or shared").fill("bribe")
    press(page, "Add child")
    expect(page.get_by_label("Node", exact=True)).to_have_value("bribe")
    page.get_by_label("Node", exact=True).fill("insider")
    page.get_by_label("Prior", exact=True).fill("0.6")
    press(page, "Apply")
    expect(goal).to_contain_text("0.639, alarm")
    page.get_by_label("It did not happen").check()
    expect(goal).to_contain_text("0.0975, normal")
    page.get_by_label("As the findings say").check()
    expect(goal).to_contain_text("0.639")
    page.locator('[data-node="first-way"]').press("Enter")
    press(page, "Remove node")
    expect(goal).to_contain_text("0.62,")
    press(page, "Undo")
    expect(goal).to_contain_text("0.639")
    press(page, "Save to the case")
    expect(page.get_by_text("Delete the saved tree")).to_be_visible()
    assert risk.trees_of(folder)["fraud"].nodes["insider"].prior == 0.6
    expect(page.get_by_role("img", name="over time")).to_be_visible()

    page.get_by_role("link", name="Risk", exact=True).click()
    alarm = page.locator(".crossings li", has_text="fraud")
    alarm.get_by_label("Note").fill("Known")
    alarm.get_by_role("button").click()
    expect(alarm).to_contain_text(": Known")
