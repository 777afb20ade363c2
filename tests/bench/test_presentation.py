"""The LaTeX table, the figures and the saved outputs, none of which causes any training."""

import re

import numpy as np
import pytest
import tifffile

from mmsr.bench import presenting
from mmsr.bench.exchange import score_predictions
from mmsr.bench.report.grid import to_grid
from mmsr.bench.report.latex import to_latex
from mmsr.bench.run import run_bench
from mmsr.bench.table import Presentation
from mmsr.data.pairs import PairsFile
from mmsr.errors import InputError, MmsrError
from mmsr.report.charts import Chart, Series
from mmsr.report.page import false_colour

from ..models.own_network import SOURCE
from ..models.test_own_in_table import RECIPE
from .test_experiment import write_split


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("presentation")
    (folder / "net.py").write_text(SOURCE)
    (folder / "mine.yaml").write_text(RECIPE)
    write_split(folder / "d.h5", ["train", "val", "test"], seed=0)
    write_split(folder / "far.h5", ["test", "test"], seed=1)
    return folder


def bench(home, folder="out", save_outputs=False, **chosen):
    options = {"methods": ["bicubic", home / "mine.yaml"], "test": home / "far.h5", "device": "cpu"}
    options |= {"presentation": Presentation(**chosen), "save_outputs": save_outputs}
    return run_bench("1", home / "d.h5", home / folder, **options)


@pytest.fixture(scope="module")
def results(home):
    return bench(home).results


def latex(results, rows, protocol=None, **chosen):
    """With these changes to the rows, as far as they go."""
    changed = [row.model_copy(update=new) for row, new in zip(results.rows, rows, strict=False)]
    update = {"presentation": Presentation(**chosen), **(protocol or {})}
    own = results.protocol.model_copy(update=update)
    return to_latex(results.model_copy(update={"rows": changed, "protocol": own}))


def test_the_best_of_each_dataset_is_bold_and_marks_stay(results):
    spread = {"deviations": {"psnr": 0.25}, "parameters": 1_234_567, "marks": ("undertrained",)}
    rows = [{"psnr": 30, "rmse_k": 1}, {"psnr": 31, "rmse_k": 2, **spread}]
    rows += [{"psnr": 20.001, "rmse_k": 4}, {"psnr": 20, "rmse_k": 3, **spread}]
    text = latex(results, rows, columns=["rmse_k", "psnr", "parameters"], labels={"far": "Far"})
    assert r"bicubic & \textbf{1.000} & 30.00 & 4.000 & \textbf{20.00} & - \\" in text
    assert (
        r"mine\textsuperscript{a} & 2.000 & \textbf{31.00$\pm$0.25} & \textbf{3.000} & "
        r"\textbf{20.00$\pm$0.25} & 1.23M \\"
    ) in text
    assert r"\multicolumn{2}{c}{Far}" in text and r"\textsuperscript{a}undertrained" in text
    assert r"\begin{table*}" in text
    assert r"\begin{table}" in latex(results, rows[:2], columns=["psnr"])


def test_an_own_metric_is_bold_only_in_a_stated_direction(results):
    rows, protocol = [{"own_metrics": {"e": value}} for value in (1, 2)], {"metrics": ("e",)}
    assert "textbf" not in latex(results, rows, protocol)
    assert r"\textbf{2.000}" in latex(results, rows, protocol, best={"e": "highest"})


def test_captions_and_labels_stay_text_and_cannot_hide_simulated_data(results):
    chosen = {"caption": "50% of\n\\input{x}.", "labels": {"bicubic": "[a] & λ_1"}}
    text = latex(results, [{}], {"simulated": True}, **chosen)
    assert r"\caption{50\% of \textbackslash{}input\{x\}. The data is simulated.}" in text
    assert r"{[}a{]} \& $\lambda$\_1 &" in text


def test_a_page_shows_every_cell_in_narrow_tables(results):
    whole = to_grid(results)
    shown = {column.heading for part in whole.parts for column in part.columns}
    assert shown == {column.heading for column in whole.columns}
    assert max(len(part.columns) for part in whole.parts) <= 8 < len(whole.columns)
    assert [len(part.rows) for part in whole.parts] == [4, 4, 1]


def test_chosen_crops_and_outputs_train_nothing_and_show_what_was_scored(
    home, results, monkeypatch
):
    drawn, draw = [], presenting.comparison
    monkeypatch.setattr(presenting, "comparison", lambda s, n: drawn.extend(s) or draw(s, n))
    kept = [*home.glob("out/mine/*.safetensors"), *home.glob("out/cells/*")]
    stamps = [path.stat().st_mtime_ns for path in kept]
    with PairsFile(home / "far.h5") as pairs:
        pair = list(pairs)[1]
    chosen = {"crops": [f"far/{pair.name}:4,10,16"], "figure_rows": ["mine"], "caption": "New"}
    run = bench(home, save_outputs=True, **chosen)
    assert not run.reused and run.results.rows == results.rows
    assert len(kept) == 3 and stamps == [path.stat().st_mtime_ns for path in kept]
    assert r"\caption{New}" in (home / "out/results.tex").read_text()

    [strip], truth = drawn, pair.thermal[10:26, 4:20]
    output = tifffile.imread(home / f"out/row-outputs/mine/far-{pair.name}.tif")[10:26, 4:20]
    limits = tuple(np.percentile(truth, [0.5, 99.5]))
    assert np.array_equal(strip.truth, false_colour(truth, limits))
    [(crop, decibels)] = strip.estimates.values()
    assert np.array_equal(crop, false_colour(output, limits))
    assert decibels == pytest.approx(results.rows[3].scores[1].score)
    scored = score_predictions(
        home / "out/row-outputs/mine", home / "d.h5", "1", test=home / "far.h5"
    )
    expected = [row.psnr for row in results.rows[1::2]]
    assert [row.psnr for row in scored.rows] == pytest.approx(expected, abs=1e-4)
    assert b"/Type3" not in (home / "out/comparison.pdf").read_bytes()
    assert bench(home, save_outputs=True, **chosen).reused and len(drawn) == 1


def test_saved_outputs_follow_their_row_and_are_not_replaced_while_they_are_one(home, results):
    def table(folder, source, **options):
        methods = [f"theirs={source}"]
        return run_bench("1", home / "d.h5", home / folder, methods=methods, **options)

    table("first", "bicubic", save_outputs=True)
    [file] = (home / "first/row-outputs/theirs").glob("*.tif")
    table("second", file.parent, save_outputs=True)
    tifffile.imwrite(file, changed := tifffile.imread(file) + 1)
    table("second", file.parent)
    assert np.array_equal(tifffile.imread(home / "second/row-outputs/theirs" / file.name), changed)
    with pytest.raises(MmsrError, match="input"):
        table("first", file.parent, overwrite=True)


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"columns": ["sam"]}, "sam: this table has no such column.*psnr, ssim"),
        ({"labels": {"mien": "Ours"}}, "mien: this table has no such row, dataset or column.*mine"),
        ({"figure_rows": ["cgsr"]}, "cgsr: this table has no such row"),
        ({"crops": ["absent"]}, "names no test image.*far/"),
        ({"crops": ["far/NAME:0,0,999"]}, "not a square within"),
    ],
)
def test_a_wrong_choice_is_refused_before_any_training(home, results, chosen, message):
    name = results.rows[2].scores[0].name
    if "crops" in chosen:
        chosen = {"crops": [chosen["crops"][0].replace("NAME", name)]}
    with pytest.raises(InputError, match=message):
        bench(home, "refused", **chosen)
    assert not (home / "refused/mine").exists()


def test_a_plot_holds_its_legend_and_its_labels():
    names = ["_first", "a $b$", "long " * 20, *map(str, range(9))]
    series = [Series(name, np.arange(2.0), np.array([-0.0001, 0.0008])) for name in names]
    figure = Chart("T", "x", "y", series).for_print()
    [axes], [legend] = figure.axes, figure.legends
    assert [re.sub(r"\s+", " ", t.get_text()) for t in legend.texts] == [n.strip() for n in names]
    plot, key = axes.get_tightbbox(), legend.get_tightbbox()
    assert 0 <= key.y0 < key.y1 <= plot.y0 and min(plot.x0, key.x0) >= 0
    assert max(plot.x1, key.x1) <= figure.bbox.x1


@pytest.mark.parametrize("times", [(40, 70), (0.6, 40), (30, 2500), (0.6, 4300), (0.1, 200_000)])
def test_the_labels_of_a_logarithmic_axis_do_not_overlap(times):
    series = [Series("a", np.array(times, float), np.arange(2.0), dots=True)]
    figure = Chart("T", "x", "y", series, log_x=True).for_print()
    figure.draw_without_rendering()
    [axes] = figure.axes
    low, high = axes.get_xlim()
    labels = [t for t in axes.get_xticklabels(which="both") if low <= t.get_position()[0] <= high]
    spans = sorted(tuple(t.get_window_extent().intervalx) for t in labels if t.get_text())
    assert len(spans) >= 2 and (np.diff(np.ravel(spans)) > 0).all()
