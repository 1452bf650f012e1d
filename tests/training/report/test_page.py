from dataclasses import replace

import pytest

from tests.support.browser import chromium
from tests.support.collections import ColourLearner, pictures_of
from tests.support.models import BLUE, GREEN, RED
from trapline_training.evaluation import Bench
from trapline_training.report import charts, page, terminal

pytestmark = pytest.mark.usefixtures("own_cache")

MARKUP = "<b id=mine>[red]wild\x1b[2J"


@pytest.fixture
def evaluation(tmp_path):
    rows = [{"label": label, "set": "easy"} for label in (RED, GREEN, BLUE)] * 6
    dataset = pictures_of(tmp_path, [*rows, {"label": GREEN, "looks": RED, "set": MARKUP}])
    (tmp_path / "3.jpg").write_bytes((tmp_path / "0.jpg").read_bytes())
    bench, learner = Bench(dataset), ColourLearner(dataset)
    return bench.try_recipe("colours", learner, bench.plan(None), in_float=learner)


def test_the_page_is_whole_in_a_browser_and_asks_for_nothing(evaluation, tmp_path):
    path = tmp_path / "out.html"
    page.write(path, "made", evaluation)
    with chromium() as browser:
        tab = browser.new_page()
        requests = []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(path.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert set(tab.locator("h2").all_inner_texts()) >= {
            "Your classes",
            "Float against int8",
            "Confusion matrix",
            "Misses against false alerts",
            "Suspected wrong labels: 1",
            "False alerts: 1",
            "Near-duplicates: 1",
        }
        assert tab.evaluate("[...document.images].map(i => i.naturalWidth)") == [96] * 4
        assert "18.jpg" in tab.locator("figure").first.inner_text()
        assert tab.locator("#mine").count() == 0
        assert "<b id=mine>" in tab.locator("details").text_content()


def test_a_cell_stays_text_in_the_terminal(evaluation, capsys):
    terminal.print_evaluation(evaluation, ["set"])
    printed = capsys.readouterr().out
    assert "[red]wild" in printed
    assert "\x1b" not in printed


def test_the_matrix_counts_each_mistake_in_its_row(evaluation):
    matrix = charts.confusion(evaluation.own)
    assert matrix.guesses == [BLUE, GREEN, RED]
    assert matrix.rows == {BLUE: [6, 0, 0], GREEN: [0, 6, 1], RED: [0, 0, 6]}


def test_a_higher_threshold_trades_false_alerts_for_misses(evaluation):
    answers = [replace(a, concern=0.7 if a.watched else 0.4) for a in evaluation.answers]
    curves = charts.trade_off(answers)
    assert [(curves.misses[at], curves.false[at]) for at in (30, 50, 80)] == [
        (0, 1),
        (0, 0),
        (1, 0),
    ]


def test_a_report_that_cannot_be_written_is_only_said(evaluation, tmp_path, caplog):
    page.write(tmp_path / "0.jpg" / "out.html", "made", evaluation)
    assert "Cannot write the report" in caplog.text
