"""The page, used in Chromium as a person would use it."""

import io
import json
import os

import openpyxl
import pytest
from playwright.sync_api import expect

import regsift as rs
from regsift._web import limits
from tests.support import EXAMPLES
from tests.web.acts import analyse, button, download, drop, give, report

STORES = EXAMPLES / "stores.csv"


def test_from_upload_to_download(page):
    with page.expect_file_chooser() as chooser:
        button(page, "Choose a file").click()
    chooser.value.set_files(STORES)
    expect(page.get_by_role("group", name="First rows")).to_contain_text("850.2")
    expected = rs.analyze(STORES, "Sales")
    expect(analyse(page)).to_contain_text(f"{expected.cv_r2:.3f}")
    saved = download(page, "JSON")
    assert saved.suggested_filename == "stores-report.json"
    assert json.loads(saved.path().read_bytes())["equation"] == expected.equation
    button(page, "Copy Python").click()
    expect(page.get_by_text("Copied.")).to_be_visible()
    assert 'stores.csv", "Sales ~ ."' in page.evaluate("navigator.clipboard.readText()")


def test_the_first_response_offered_can_be_modelled(page):
    for levels, offered in (("abc", "y"), ("ab", "kind")):
        rows = [f"{i * i % 7},{i % 11},{levels[i % len(levels)]}" for i in range(30)]
        drop(page, "\n".join(["x,y,kind", *rows]), f"{levels}.csv")
        expect(page.get_by_label("What do you want to predict?")).to_have_value(offered)


def test_a_bad_file_gives_its_message_and_can_be_cured(page):
    rows = [f"{i},{'lost' if i == 4 else i * i % 7},{i % 5}" for i in range(30)]
    give(page, "\n".join(["a,b,y", *rows]).encode())
    expect(page.get_by_role("alert").first).to_contain_text("Column 'b' has 'lost' in line 6")
    expect(page.locator("#raw")).to_contain_text("6  4,lost,4")
    page.locator(".wanted [name=missing]").fill("lost")
    page.keyboard.press("Tab")
    expect(page.locator("#reading")).to_contain_text("Read 'lost' as missing in b")
    expect(page.locator(".fault")).to_have_count(0)
    page.get_by_label("Kind of y").select_option("factor")
    expect(page.locator("#reading")).to_contain_text("5 levels")


def test_a_dropped_file_is_analysed_with_a_correction_made_at_the_last_moment(page):
    drop(page, STORES.read_text().replace(",1070,", ",-99,"), "dropped.csv")
    expect(button(page, "Analyse")).to_be_visible()
    page.get_by_text("Correct the reading", exact=True).click()
    page.get_by_label("Marks that mean missing").fill("-99")
    expect(analyse(page).locator("header")).to_contain_text("n = 40")


def test_forcing_a_term_shows_what_changed(page):
    page.get_by_role("button", name="Store sales").click()
    expect(page.locator("#file-size")).to_contain_text("simulated")
    analyse(page)
    before, after = (rs.analyze(STORES, model) for model in ("Sales", "Sales ~ . - Retention"))
    page.get_by_label("Role of Retention").select_option("out")
    change = page.locator("#change")
    expect(change).to_contain_text("Retention went out.")
    expect(change).to_contain_text(f"{before.r2:.3f} → {after.r2:.3f}")
    expect(change).to_contain_text(f"{before.cv_r2:.3f} → {after.cv_r2:.3f}")
    report(page)
    page.get_by_label("Role of Satisfaction").select_option("in")
    expect(report(page).locator(".rs-equation").first).to_contain_text("Satisfaction")


def test_choices_of_terms_outlast_changes_to_a_typed_formula(page):
    page.get_by_role("button", name="Store sales").click()
    page.get_by_text("More options").click()
    formula = page.get_by_label("Your own formula")
    formula.fill("Sales ~ Advertizing")
    formula.press("Enter")
    expect(page.locator(".fault")).to_contain_text("Did you mean 'Advertising'?")
    formula.fill("Sales ~ Advertising + log(Size)")
    formula.press("Enter")
    report(page)
    page.get_by_label("Role of log(Size)").select_option("out")
    expect(report(page)).to_contain_text("1 of 1")
    page.get_by_label("Role of Advertising").select_option("in")
    formula.fill("Sales ~ Advertising + log(Size) + Retention")
    formula.press("Enter")
    call = page.locator("#study-tools code")
    expect(call).to_contain_text(
        '+ Retention - log(Size)", method="stepwise", keep=["Advertising"]'
    )
    expect(page.get_by_label("Role of log(Size)")).to_have_value("out")
    formula.fill("Sales ~ Retention")
    formula.press("Enter")
    expect(page.locator("#terms-note")).to_contain_text("log(Size) and Advertising is kept")
    formula.fill("")
    formula.press("Enter")
    expect(page.get_by_label("Role of Advertising")).to_have_value("in")


def test_a_count_with_its_exposure(page):
    rows = [f"{i % 7},{1 + i % 3},{(1 + i % 3) * (1 + i % 7) + i % 2}" for i in range(60)]
    give(page, "\n".join(["dose,years seen,visits", *rows]).encode())
    page.get_by_text("More options").click()
    page.get_by_label("Kind of response").select_option("poisson")
    page.get_by_label("Exposure, for a count").select_option(label="years seen")
    expect(page.locator("#terms label")).to_have_count(1)
    expect(analyse(page)).to_contain_text("Poisson regression")
    expect(page.locator("#study-tools code")).to_contain_text('offset="log(`years seen`)"')
    page.get_by_label("Exposure, for a count").select_option(label="None")
    expect(page.locator("#change")).to_contain_text("The fit is not compared")
    expect(page.locator("#change dt")).to_have_text(["Terms"])
    page.get_by_label("Exposure, for a count").select_option(label="years seen")
    page.get_by_label("What do you want to predict?").select_option(label="years seen")
    expect(page.locator("#notice")).to_contain_text("Reset “Kind of response” and “Exposure")
    expect(page.get_by_label("Kind of response")).to_have_value("")
    expect(page.locator("#study-tools code")).to_contain_text('"`years seen` ~ ."')
    assert "poisson" not in page.locator("#study-tools code").text_content()


def test_users_text_stays_text(page):
    name = "<img src=x> `a` & <b>"
    give(page, STORES.read_bytes().replace(b"Advertising", name.encode()), "<i>a.csv")
    page.get_by_label(f"Role of {name}").select_option("in")
    expect(analyse(page).locator(".rs-equation").first).to_contain_text(name)
    expect(page.locator("#file-name")).to_have_text("<i>a.csv")
    assert page.locator("#analyse-view").locator("img, b, i").count() == 0


def test_a_file_that_the_server_let_go_is_sent_again(page, server, monkeypatch):
    monkeypatch.setattr(limits, "STORED_FILES", 1)
    page.get_by_role("button", name="Wheat yield").click()
    expect(button(page, "Analyse")).to_be_visible()
    other = page.context.new_page()
    other.goto(server.url)
    give(other, STORES.read_bytes())
    expect(button(other, "Analyse")).to_be_visible()
    expect(analyse(page)).to_contain_text("What predicts Yield?")


def test_too_large_a_file_gives_a_message(page, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 1000)
    give(page, bytes(5_000_000))
    expect(page.locator(".fault")).to_contain_text("This page takes files of up to")


def test_a_long_job_can_be_cancelled_and_the_next_report_is_in_view(page, server, hard_table):
    give(page, hard_table)
    page.get_by_label("How should they be chosen?").select_option("best_subsets")
    button(page, "Analyse").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    (worker,) = server.pool.busy
    page.get_by_label("Find a predictor").fill("x149")
    expect(page.locator("#terms label")).to_have_count(1)
    button(page, "Cancel").click()
    expect(page.get_by_text("Cancelled.")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_be_hidden()
    while worker in server.pool.busy:
        page.wait_for_timeout(20)
    assert not worker.process.is_alive()
    page.get_by_text("More options").click()
    page.get_by_label("Your own formula").fill("y ~ x1 + x2")
    page.keyboard.press("Tab")
    expect(report(page).locator("h1")).to_be_in_viewport()


def test_a_bad_option_is_named_even_when_it_is_folded_away(page):
    page.set_viewport_size({"width": 390, "height": 720})
    page.get_by_role("button", name="Store sales").click()
    more, p_enter = page.get_by_text("More options"), page.get_by_label("p to enter")
    more.click()
    p_enter.fill("some")
    button(page, "Analyse").click()
    expect(page.locator(".fault")).to_contain_text("'p_enter' cannot be some")
    expect(page.locator(".fault")).to_be_in_viewport()
    p_enter.fill("0.05")
    more.click()
    expect(report(page).locator("h1")).to_be_in_viewport()
    more.click()
    p_enter.fill("5")
    more.click()
    page.get_by_label("Role of Size").select_option("out")
    expect(page.locator(".fault")).to_contain_text("p to enter of 5")
    expect(page.locator(".wanted [name=p_enter]")).to_be_visible()
    expect(page.locator("#report.outdated")).to_be_visible()


def test_downloads_queue_and_never_run_the_search_again(page):
    page.get_by_role("button", name="Store sales").click()
    analyse(page)
    sent, saved, held = [], [], []
    page.on("request", lambda request: sent.append(request.url.rpartition("/")[2]))
    page.on("download", lambda file: saved.append(file))
    page.route("**/api/save", lambda route: held.append(route), times=1)
    for name in ("Word", "Text", "Text"):
        button(page, name).click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    held[0].continue_()
    while len(saved) < 3:
        page.wait_for_timeout(20)
    assert [file.suggested_filename[-4:] for file in saved] == ["docx", ".txt", ".txt"]
    assert "12.47 × Advertising" in saved[1].path().read_text("utf-8")
    assert sent == ["save"] * 3


def test_a_reload_keeps_the_file_and_the_choices_but_stores_no_rows(page):
    give(page, STORES.read_bytes().replace(b",1070,", b",-99,"))
    page.get_by_label("Missing marks of Size").fill("-99")
    page.get_by_label("Role of Satisfaction").select_option("in")
    page.get_by_label("How should they be chosen?").select_option("backward")
    equation = analyse(page).locator(".rs-equation").first.text_content()
    page.reload()
    expect(report(page).locator(".rs-equation").first).to_have_text(equation)
    expect(report(page).locator("header")).to_contain_text("n = 40")
    expect(page.get_by_label("Role of Satisfaction")).to_have_value("in")
    expect(page.get_by_label("How should they be chosen?")).to_have_value("backward")
    assert "850.2" not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    button(page, "Another file").click()
    assert page.evaluate("sessionStorage.length") == 0


def test_read_again_takes_the_file_as_it_is_now(page, tmp_path):
    (path := tmp_path / "mine.csv").write_bytes(content := STORES.read_bytes())
    page.set_input_files("#file", path)
    page.get_by_label("Role of Size").select_option("out")
    path.write_bytes(content + b"S99,30,900,80,7,no,700\n")
    os.utime(path, (1, 1))
    with page.expect_file_chooser() as chooser:
        button(page, "Read again").click()
    chooser.value.set_files(path)
    expect(page.locator("#file-size")).to_contain_text("42 rows")
    expect(page.get_by_label("Role of Size")).to_have_value("out")
    with page.expect_request("**/api/upload*"):
        button(page, "Read again").click()


def test_sheets_are_listed_and_marks_are_for_one_column(page):
    book = openpyxl.Workbook()
    book.active.title = "Empty"
    for name, first in [("Spring", 11), ("Autumn", 99)]:
        sheet = book.create_sheet(name)
        for row in [("age", "score"), (first, 99), (20, 3), (30, 5)]:
            sheet.append(row)
    book.save(out := io.BytesIO())
    give(page, out.getvalue(), "seasons.xlsx")
    sheets = page.locator("[name=sheet]")
    expect(sheets.locator("option")).to_have_text(["Automatic", "Empty", "Spring", "Autumn"])
    sheets.select_option("Empty")
    expect(page.locator(".fault")).to_be_visible()
    sheets.select_option("Autumn")
    first = page.get_by_role("group", name="First rows").locator("tbody tr").first.locator("td")
    expect(first).to_have_text(["99", "99"])
    page.get_by_label("Missing marks of age").fill("99")
    page.keyboard.press("Enter")
    expect(first).to_have_text(["", "99"])


def test_a_matrix_has_its_row_names(page):
    give(page, b",a,b,y\na,1,0.3,0.6\nb,0.3,1,0.2\ny,0.6,0.2,1\n")
    expect(page.locator("#file-size")).not_to_be_empty()
    page.locator("#reading-options").evaluate("options => options.open = true")
    page.get_by_label("The file is a correlation matrix").check()
    page.get_by_label("Cases behind that matrix").fill("100")
    page.keyboard.press("Tab")
    last = page.get_by_role("group", name="Correlations").locator("tr").last
    expect(last.locator("td")).to_have_text(["y", "0.6", "0.2", "1"])


def test_how_many_rows_and_an_examples_python(page, tmp_path, monkeypatch, capsys):
    page.get_by_role("button", name="Store sales").click()
    analyse(page)
    button(page, "How many rows do I need?").click()
    page.get_by_label("The power that is enough").select_option(label="90%")
    answer = page.locator("#plan:not(.stale) .rs-finding strong").first
    expect(answer).to_contain_text("For 90% power")
    expect(page.get_by_role("group", name="Power against n").locator("svg")).to_be_visible()
    monkeypatch.chdir(tmp_path)
    exec(page.locator("#plan-tools code").text_content(), {})
    assert answer.text_content() in " ".join(capsys.readouterr().out.split())


def test_by_keyboard_alone(page):
    def reach(target, key="Tab"):
        expect(target).to_be_visible()
        for _ in range(60):
            if target.evaluate("target => target === document.activeElement"):
                return
            page.keyboard.press(key)
        pytest.fail(f"{key} never reaches {target}")

    reach(page.get_by_role("button", name="Store sales"))
    page.keyboard.press("Enter")
    reach(page.get_by_label("Role of Size"))
    page.keyboard.press("ArrowDown")
    reach(button(page, "Analyse"))
    page.keyboard.press("Enter")
    expect(report(page).locator(".rs-equation").first).to_contain_text("Size")
    reach(button(page, "CSV"))
    with page.expect_download():
        page.keyboard.press("Space")
    reach(page.get_by_role("link", name="Lab", exact=True), "Shift+Tab")
    page.keyboard.press("Enter")
    reach(page.get_by_label("Width of the band"))
    page.keyboard.press("ArrowRight")
    expect(page.locator("#lab-tools code")).to_contain_text("w=21")
    reach(button(page, "Draw one sample"), "Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#picture")).to_contain_text("The newest sample")
