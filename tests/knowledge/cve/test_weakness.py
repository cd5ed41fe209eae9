import json

import polars as pl

from vedette.knowledge.cve import classify_cves
from vedette.knowledge.cve.training import examples_of, train_weakness_model
from vedette.knowledge.cve.weakness import SHIPPED_MODEL, WeaknessModel


def test_the_shipped_model_knows_common_weaknesses(cli, write):
    texts = {
        "CWE-89": "The order parameter of the shop is placed in a SQL query unescaped, allowing SQL injection.",
        "CWE-22": "A request with ../ sequences reads files outside the web root of the camera.",
        "CWE-416": "The driver uses a buffer after it has been freed, a use-after-free.",
        None: "脆弱性があります",
    }
    table = write("t.csv", "id,description\n" + "".join(f'{n},"{text}"\n' for n, text in enumerate(texts.values())))
    rows = [json.loads(line) for line in cli("cve", "classify", table, "--format", "jsonl").out.splitlines()]
    assert [row["cwe"] for row in rows] == list(texts)
    assert all(1 >= row["confidence"] >= row["confidence_2"] >= row["confidence_3"] for row in rows[:3])
    assert SHIPPED_MODEL.stat().st_size <= 10_000_000


def test_training_learns_nvds_labels_and_survives_saving(tmp_path):
    kinds = [("stack overflow", "CWE-121"), ("script in a page", "CWE-79"), ("quote in a query", "CWE-89;CWE-20")]
    rows = [("2030", f"{text} {number}", cwe, "nvd") for text, cwe in kinds for number in range(20)] * 2
    table = pl.DataFrame(rows, ["published", "description", "cwe", "source"], orient="row")
    examples = examples_of(table, {"CWE-121": ["CWE-787"]}, {"CWE-787"})
    assert examples.height == 60
    train_weakness_model(examples).save(tmp_path / "model")
    unseen = pl.DataFrame({"id": ["a", "b", "c"], "description": ["an overflow", "some script", "one query"]})
    assert classify_cves(unseen, WeaknessModel.load(tmp_path / "model"))["cwe"].to_list() == [
        "CWE-787",
        "CWE-79",
        "CWE-89",
    ]
