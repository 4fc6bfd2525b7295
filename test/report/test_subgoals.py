from PIL import Image

import bagpilot
from bagpilot.report.figures import task_figures


def test_the_commands_record_learn_draw_and_film(cli):
    cli.json("collect", "four_rooms_grid", "-o", "run", "--episodes", 25)
    trained = cli.json("train", "four_rooms_grid", "run", "-o", "p.npz", "--pictures", "out")
    assert (trained["algorithm"], trained["regions"]) == ("dpc-hrl", 4)
    names = sorted(path.stem for path in (cli.folder / "out").iterdir())
    assert names == ["decision_graph", "route", "subgoals"]
    assert cli.json("eval", "four_rooms_grid", "p.npz", "--gif", "run.gif")["mean_return"] == 50
    with Image.open(cli.folder / "run.gif") as film:
        assert film.n_frames > 5


def test_the_route_names_its_subgoals_and_kmeans_has_no_decision_graph():
    task = bagpilot.load_task("four_rooms_grid")
    samples = bagpilot.collect(task, 25)
    policy = bagpilot.train(task, samples, "kmeans-hrl").policy
    figures = task_figures(task, policy, samples)
    assert list(figures) == ["subgoals", "route"]
    labels = figures["route"].axes[0].get_legend_handles_labels()[1]
    assert labels[-1] == "+40 at (lock_x, lock_y)"
    assert any(label.startswith("enter region") for label in labels)

    worldless = bagpilot.load_task("four_rooms_grid", ["world=null"])
    assert list(task_figures(worldless, policy, samples)) == ["subgoals"]
