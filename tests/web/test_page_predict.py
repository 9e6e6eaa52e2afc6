"""Predicting on the page, set beside the library's own answers."""

import json

import polars as pl
from playwright.sync_api import expect
from pytest import approx

import regsift as rs
from regsift._wording import number
from tests.support import EXAMPLES
from tests.web.acts import analyse, button, download, drop, report

STORES = EXAMPLES / "stores.csv"
FIT = rs.analyze(STORES, "Sales").fit


def shows(page, model, **row):
    found = model.predict({name: [value] for name, value in row.items()}).row(0, named=True)
    ends = (f"{number(found[f'{k}_low'])} to {number(found[f'{k}_high'])}" for k in ("ci", "pi"))
    expect(page.locator("#figures dd")).to_have_text([number(found["fit"]), *ends])


def test_values_the_best_setting_and_new_rows(page):
    study = rs.analyze(STORES, "Sales")
    page.get_by_role("button", name="Store sales").click()
    analyse(page)
    button(page, "Predict").click()
    cards, warning = page.locator("#values"), page.locator("#outside")
    expect(warning).to_contain_text("Within")
    other = cards.locator("[data-name=Retention] .line path").first
    before = other.get_attribute("d")
    cards.get_by_label("Slider of Advertising").fill("30")
    cards.get_by_label("Promotion").select_option("yes")
    cards.get_by_label("Retention", exact=True).fill("500")
    page.keyboard.press("Tab")
    shows(page, study, Advertising=30, Retention=500, Promotion="yes")
    expect(warning).to_contain_text("no such value of Retention")
    assert other.get_attribute("d") != before

    button(page, "Find the best setting").click()
    page.get_by_text("Limit the settings").click()
    page.get_by_label("Highest Advertising").fill("35")
    page.keyboard.press("Tab")
    page.get_by_label("Level of Promotion").select_option("no")
    expect(page.locator("#best:not(.stale)")).to_contain_text("and Promotion = no.")
    button(page, "Try this setting").click()
    best = rs.optimize(FIT, limits={"Advertising": (None, 35), "Promotion": "no"})
    shows(page, study, **best.setting)

    rows = pl.read_csv(STORES).head(8)
    drop(page, rows.write_csv(), "next.csv")
    expect(page.locator("#scored:not(.stale)")).to_contain_text("8 new rows")
    saved = download(page, "CSV")
    assert saved.suggested_filename == "next-predictions.csv"
    found = pl.read_csv(saved.path())
    assert found[rows.columns[0]].equals(rows[rows.columns[0]])
    assert found["pi_low"].to_list() == approx(study.predict(rows)["pi_low"].to_list())
    drop(page, rows.drop("Retention").write_csv(), "lacking.csv")
    expect(page.locator(".fault")).to_contain_text("no column 'Retention'")


def test_a_saved_model_predicts_without_its_data(page):
    page.set_viewport_size({"width": 390, "height": 720})
    drop(page, '{"a": 1}', "other.json")
    expect(page.locator(".fault")).to_contain_text("was not saved by regsift")
    saved = FIT.to_dict()
    del saved["model"]["ranges"]
    drop(page, json.dumps(saved), "model.json")
    expect(report(page)).to_contain_text("Saved model of Sales")
    expect(page.locator("#panels button:visible")).to_have_text(["Report", "Predict"])
    button(page, "Predict").click()
    page.get_by_label("Slider of Advertising").fill("30")
    page.get_by_label("Slider of Retention").fill("75")
    shows(page, FIT, Advertising=30, Retention=75, Promotion="no")
    expect(page.locator("#figures")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    button(page, "Find the best setting").click()
    expect(page.locator(".fault")).to_contain_text("does not record the range")
    expect(page.get_by_label("Lowest Advertising")).to_be_visible()
