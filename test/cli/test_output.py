import re
import shlex

SHORT = ["--set", "max_steps=50"]


def test_train_begins_with_the_verdict_and_its_advice_runs_as_it_stands(cli):
    cli.json("collect", "pendulum_textbook", "-o", "my bag", "--episodes", 100)
    (cli.folder / "trials").mkdir()
    shown = cli.run("train", "pendulum_textbook", "my bag", "-o", "up.npz", *SHORT).stdout
    assert shown.startswith("Verdict: promising\n")
    assert re.search(r"\nestimated success +\d+% \(\d+% to \d+%\)\n", shown)
    *_, trying, judging = map(shlex.split, re.findall("`bagpilot (.*?)`", shown))
    assert cli.json(*trying)["mean_steps"] == 50
    assert cli.json(*judging)["verdict"] == "good"


def test_identify_gives_its_errors_as_a_table_and_its_equations_last(cli):
    cli.json("collect", "pendulum_textbook", "-o", "bag", "--episodes", 30)
    shown = cli.run("identify", "pendulum_textbook", "bag").stdout
    assert shown.startswith("Model: ")
    assert re.search(r"\n +angle +rate\n0.1 s ahead +[\d.e-]+ +[\d.e-]+\n", shown)
    assert "change(rate) = " in shown.partition("\nEquations:\n")[2]
