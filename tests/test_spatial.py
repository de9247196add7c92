"""Tracking and relay placement."""

import json
from itertools import permutations

import numpy as np
import pytest
from gnuradio.jed.cli import main
from gnuradio.jed.spatial import Area, Channel, World, ospa, place_relays, simulate, track
from gnuradio.jed.spatial.images import Grid
from gnuradio.jed.spatial.links import lengths, share_out, spanning_tree
from gnuradio.jed.spatial.relays import network_relays
from gnuradio.jed.spatial.trials import as_table, random_team, tracking_error
from gnuradio.jed.training.images.relays import connected_relays, connectivity
from matplotlib.image import imread
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

SQUARE = Area.square(1000)


@pytest.mark.parametrize("seed", range(8))
def test_points_come_back_from_their_image(seed):
    random = np.random.default_rng(seed)
    area = Area(-500, 200, 700, 900)
    points, grid = area.grown(-80).scatter(random.integers(1, 25), random), Grid(area, 10)
    image = grid.draw_points(points, 15)
    assert image.sum() / (2 * np.pi * 1.5**2) == pytest.approx(len(points), rel=0.01)
    assert ospa(points, grid.find_points(image, 15, 45)) < 5


@pytest.mark.parametrize("seed", range(8))
def test_a_detection_is_drawn_as_its_likelihood(seed):
    random, world, grid = np.random.default_rng(seed), World(), Grid(SQUARE, 8)
    distance, bearing = random.uniform(150, 2000), random.uniform(-np.pi, np.pi)
    sensor = 500 + 500j - distance * np.exp(1j * bearing)
    image = grid.draw_detections(
        np.array([[sensor.real, sensor.imag, distance, bearing]]), world, False
    )
    middles = (np.arange(125) + 0.5) * 8
    seen = middles + 1j * middles[:, None] - sensor
    turned = np.angle(seen * np.exp(-1j * bearing))
    exact = np.exp(-0.5 * (((np.abs(seen) - distance) / 10) ** 2 + (turned / 0.035) ** 2))
    exact *= world.odds / (2 * np.pi * 10 * 0.035 * distance)
    np.testing.assert_allclose(image, exact, atol=0.01 * exact.max())
    covered = grid.draw_discs(np.array([[sensor.real, sensor.imag]] * 2), distance + 1)
    np.testing.assert_array_equal(covered, 2 * (np.abs(seen) < distance + 1))


@pytest.mark.parametrize("seed", range(6))
def test_ospa_is_the_best_assignment(seed):
    random = np.random.default_rng(seed)
    a, b = SQUARE.scatter(3, random), SQUARE.scatter(5, random)
    costs = np.minimum(cdist(a, b), 500) ** 2
    least = min(costs[range(3), each].sum() for each in map(list, permutations(range(5), 3)))
    assert ospa(a, b) == ospa(b, a) == pytest.approx(((least + 2 * 500**2) / 5) ** 0.5)
    assert (ospa(a, a), ospa(a[:0], a[:0]), ospa(a, a[:0])) == (0, 0, 500)


def test_the_simulation_has_the_papers_densities():
    area = Area.square(6000)
    runs = [list(simulate(area, 30, seed)) for seed in range(6)]
    assert np.mean([len(area.inside(run[-1].targets)) for run in runs]) == pytest.approx(
        360, rel=0.08
    )
    sensors = [np.unique(run[0].detections[:, :2], axis=0) for run in runs]
    assert np.mean(list(map(len, sensors))) == pytest.approx(25, rel=0.2)
    expected = sum(
        0.95 * (cdist(s, run[-1].targets) < 2000).sum() + 40 * len(s)
        for s, run in zip(sensors, runs, strict=True)
    )
    assert sum(len(run[-1].detections) for run in runs) == pytest.approx(expected, rel=0.01)


def test_tracking_beats_the_paper_on_a_larger_area_than_it_learned_on():
    assert np.mean([tracking_error(3000, 5, [77, seed]) for seed in range(8)]) < 158


def test_nothing_is_reported_where_no_sensor_looks_and_the_frame_does_not_matter():
    rows = as_table(simulate(SQUARE, 15, 3))
    assert not any(len(points) for _, points in track(rows, Area(9000, 0, 10_000, 1000)))
    moved = np.random.default_rng(0).permutation(np.add(rows, [1.7e9, 5e5, 4e6, 0, 0]))
    here, there = (
        list(track(*each))[-1]
        for each in ((rows, SQUARE), (moved, Area(5e5, 4e6, 501_000, 4_001_000)))
    )
    assert there[0] == here[0] + 1.7e9 and len(here[1]) > 3
    assert ospa(here[1], there[1] - [5e5, 4e6]) < 1


def test_a_long_gap_in_time_forgets_the_past_and_costs_nothing():
    rows = as_table(simulate(SQUARE, 3, 3))
    steps = list(track(np.r_[rows, np.add(rows, [1e9, 0, 0, 0, 0])], SQUARE))
    assert len(steps) == 6
    np.testing.assert_allclose(steps[2][1], steps[5][1])


def test_the_channel_is_the_papers():
    assert Channel().power_mw(10) == pytest.approx(0.004549 * 10**2.52, rel=1e-3)


TEAMS = {
    "random": random_team(900, [1]),
    "in a line": np.c_[np.arange(40) * 70.0, np.zeros(40)],
    "a grid, twice": np.tile(np.mgrid[:5, :5].reshape(2, -1).T * 80.0 + 4e6, (2, 1)),
    "a pair": np.array([[0, 0], [1000.0, 0]]),
    "one spot": np.zeros((30, 2)),
}


@pytest.mark.parametrize("name", TEAMS)
@pytest.mark.parametrize("count", [0, 1, 90])
def test_every_method_places_the_count_and_refining_never_hurts(name, count):
    team = TEAMS[name]
    placements = {each.method: each for each in place_relays(team, count)}
    for method, each in placements.items():
        points = np.r_[team, each.relays]
        spans = minimum_spanning_tree(cdist(points, points) + 1).data - 1
        assert len(each.relays) == count
        assert each.amtp_mw == pytest.approx(Channel().power_mw(spans).mean(), rel=1e-6, abs=1e-12)
        assert each.amtp_mw <= placements[method.removeprefix("refined ")].amtp_mw * (1 + 1e-9)
    assert next(iter(placements.values())).amtp_mw <= min(
        each.amtp_mw for each in placements.values()
    ) * (1 + 1e-8)


def test_refining_finds_a_triangles_junction():
    corners = 116 * np.array([[np.cos(a), np.sin(a)] for a in np.arange(3) * 2 * np.pi / 3])
    assert place_relays(corners, 10)[0].amtp_mw == pytest.approx(Channel().power_mw(29), rel=0.01)


def test_sharing_out_is_the_best_split():
    spans = np.array([10.0, 95, 240])
    splits = [np.array([a, b, 9 - a - b]) for a in range(10) for b in range(10 - a)]
    best = min(splits, key=lambda each: ((each + 1) * (spans / (each + 1)) ** 2.52).sum())
    assert share_out(spans, 9, 2.52).tolist() == best.tolist()


def test_the_papers_largest_case_and_a_power_limit():
    teams = [random_team(1600, [77, seed]) for seed in range(4)]
    assert np.mean([place_relays(team, 494)[0].amtp_mw for team in teams]) < 9
    assert (
        np.mean([Channel().link_powers(team, network_relays(team, 494)).mean() for team in teams])
        < 18
    )
    limited = place_relays(teams[0], power_mw=10)
    assert all(each.worst_mw <= 10 * (1 + 1e-9) for each in limited)
    spans = lengths(teams[0], spanning_tree(teams[0]))
    assert len(limited[0].relays) <= (spans // Channel().reach(10)).sum()


def test_labels_climb_the_true_gradient_of_connectivity():
    agents = np.array([[0, 0], [100, 10], [130, 110.0]])
    edges = [agents[k] + np.outer([0.25, 0.5, 0.75], agents[k + 1] - agents[k]) for k in (0, 1)]
    start = np.concatenate([agents, *edges])
    value, slope = connectivity(start)
    nudge = 1e-5 * np.random.default_rng(0).normal(size=start.shape)
    assert connectivity(start + nudge)[0] - value == pytest.approx((slope * nudge).sum(), rel=0.01)
    assert connectivity(np.r_[agents, connected_relays(agents)])[0] > 1.05 * value


def run(capsys, *arguments):
    code = main(list(map(str, arguments)))
    return code, *capsys.readouterr()


CLEAN = "x,y\n0,0\n1250.5,-20\n90,300.25\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffX;Y\r\n0;0\r\n1250,5;-20\r\n90;300,25\r\n;\r\n",
        'Survey of x and y\n\nName\t Y (m)\t"x"\nA\t0\t0\nB\t-20\t1,250.5\n'
        "\t\t\nC\t300.25\t90\nTotal\t280.25\t1340.5\n",
        '"y","# x"\n"0","0"\n"-20","1250.5"\n"300.25","90"\n',
        "sep=;\nx;y;\n90;300,25;\n0;0;\n1.250,5;\u221220;\n",
        "# x y\n0   0\n1.2505e3 -20\n# a remark\n90 300.25",
        'x,y\r"0","0"\r"1 250,5","-20"\r"90","300,25"\r',
    ],
)
def test_files_as_people_save_them_give_the_same_relays(tmp_path, capsys, text):
    (tmp_path / "a.csv").write_text(CLEAN)
    (tmp_path / "b.csv").write_bytes(text.encode())
    clean, other = (
        run(capsys, "relays", tmp_path / name, "--count", 40, "--json")
        for name in ("a.csv", "b.csv")
    )
    assert other == clean and len(clean[1].splitlines()) == 40


DETECTIONS = "time,sensor_x,sensor_y,range,bearing\n0,0,0,100,0.5\n"


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("relays", "x,z\n1,2\n", "no column named y"),
        ("relays", CLEAN + "\n5,nan\n", "row 6: nan is not a finite"),
        ("relays", CLEAN + "5,\n", "row 5: y is empty"),
        ("relays", CLEAN + "n/a,3\n", "row 5: x is 'n/a'"),
        ("relays", CLEAN + "1,5,2,5\n", "row 5: it has 4 cells"),
        ("relays", "x;y\n0;0\n1,250;3\n", "row 3: x is '1,250', whose decimal mark is unclear"),
        ("relays", CLEAN + "9e6,0\n", "row 5: this agent makes the area"),
        ("relays", "x (km),y\n1,2\n", "x must be in m, not km"),
        ("relays", "x,y\n", "no rows"),
        ("relays", "x,y\n1,2\n", "from 2 to"),
        ("relays", CLEAN.encode("utf-16").decode("latin-1"), "UTF-8"),
        ("relays --power 1e-9", CLEAN, "the limit is"),
        ("track --area 0 0 1e3 1e3", DETECTIONS + "1,0,0,100,270\n", "row 3: a bearing of 270"),
        ("track --area 0 0 1e3 1e3", DETECTIONS + "1,0,0,inf,2\n", "row 3: inf is not"),
        ("track --area 0 0 1e3 1e3", DETECTIONS + "1,0,0,9000,2\n", "row 3: a range of 9000"),
        ("track --area 0 0 1e6 1e3", DETECTIONS, "the limit is 30000 m"),
        ("track --area 5 0 1 1", DETECTIONS, "X0 < X1"),
    ],
)
def test_bad_files_are_refused_with_the_cause_and_the_row(tmp_path, capsys, command, text, message):
    (tmp_path / "a.csv").write_bytes(text.encode("latin-1"))
    code, output, errors = run(
        capsys, *command.split(), "--plot", tmp_path / "a.png", tmp_path / "a.csv"
    )
    assert (code, output) == (1, "") and message in errors
    assert [each.name for each in tmp_path.iterdir()] == ["a.csv"]


def test_both_commands_agree_with_the_library_and_draw(tmp_path, capsys):
    rows = as_table(simulate(SQUARE, 6, 3))
    np.savetxt(tmp_path / "a.csv", rows, delimiter=",", header=DETECTIONS.split()[0])
    _, output, _ = run(
        capsys,
        "track",
        tmp_path / "a.csv",
        "--area",
        0,
        0,
        "1k",
        "1k",
        "--json",
        "--plot",
        tmp_path / "a.png",
    )
    expected = [
        {"time": t, "x": x, "y": y} for t, points in track(rows, SQUARE) for x, y in points.tolist()
    ]
    assert expected and list(map(json.loads, output.splitlines())) == expected
    (tmp_path / "b.csv").write_text(CLEAN)
    _, output, _ = run(capsys, "relays", tmp_path / "b.csv", "--plot", tmp_path / "b.png")
    assert "refined network" in output
    assert all(imread(tmp_path / name).std() > 0.05 for name in ("a.png", "b.png"))
