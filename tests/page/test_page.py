"""The HTML page: what the file holds, and what Chromium makes of it."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from browser import CHROMIUM, Browser

SAMPLES = Path(__file__).resolve().parents[2] / "resources" / "samples"
HOSTILE = [
    "</script><script>window.hit=1</script>",
    "<!--<script>",
    "<img src=x onerror=window.hit=1>",
    "\"'`&amp;\\",
    "__proto__",
    "constructor",
    "@data@",
    "a\u2028b",
    "x\u202egnp",
]


def chain(names, **fields):
    nodes = [{"name": name, "op": "call_function", "target": "torch.relu", **fields} for name in names]
    for before, node in zip(nodes, nodes[1:]):
        node["inputs"] = [before["name"]]
    return nodes


def layers(count):
    """Each has an `attention` and an `mlp` of four nodes, such as `mlp7_2`."""
    parts = [(layer, part, step) for layer in range(count) for part in ("attention", "mlp") for step in range(4)]
    nodes = chain([f"{part}{layer}_{step}" for layer, part, step in parts])
    for node, (layer, part, step) in zip(nodes, parts):
        node["module"] = f"layers.{layer}.{part}"
        node["target"] = "torch." + (("sin", "cos", "exp", "tanh") if part == "mlp" else ("abs", "neg") * 2)[step]
        node["outputs"] = [{"dtype": "float32", "shape": [8, 64], "device": "cuda:0"}]
    return nodes


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        self.page = self.folder / "report.html"

    def file_of(self, *graphs):
        path = self.folder / "graph.json"
        graphs = [each if isinstance(each, dict) else {"name": "forward", "nodes": each} for each in graphs]
        path.write_text(json.dumps({"format": "fxlens-graph", "version": 1, "graphs": graphs}))
        return path

    def run_export(self, *arguments):
        command = [os.environ["FXLENS_PROGRAM"], "export", *map(str, arguments), "-o", str(self.page)]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    def export(self, *arguments):
        result = self.run_export(*arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        return self.page.read_text(encoding="utf-8")


def data_of(text):
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', text, re.S)[1])


class ContentsTest(Case):
    def test_the_same_input_gives_the_same_bytes(self):
        self.assertEqual(self.export(SAMPLES / "recompiles"), self.export(SAMPLES / "recompiles"))

    def test_absolute_paths_are_cut_down(self):
        cases = {
            "see /home/ada/secret/model.py:12.": "see model.py:12.",
            'File "/Users/Ada Lovelace/secret work/a.py", line 3': 'File "a.py", line 3',
            "C:\\Users\\ada\\secret\\b.py": "b.py",
            "'C:\\\\secret\\\\c.py'": "'c.py'",
            "\\\\server\\secret\\d.py": "d.py",
            "file:///secret/e.py": "e.py",
            "g++ -I/secret/include cache=/secret/tmp/x1": "g++ -Iinclude cache=x1",
            "in /home/ada and /home/ada/": "in ~ and ~",
            "from /secret/out to 3/4": "from out to 3/4",
            "in /mnt/the secret/my secret (old)/run 2, or": "in run 2, or",
            "/srv/Ada's secret/out and /srv/secret/in at 3 GB/s": "out and in at 3 GB/s",
            "d == '/mnt/a, secret; b/run a' and e == '/' + f": "d == 'run a' and e == '/' + f",
            "from '/mnt/our secret…": "from '…",
            "from /mnt/secret… or /mnt/our secret…": "from … or …",
            "if x:  # ome/secret/my secret/f.py:12 in forward": "if x:  # f.py:12 in forward",
            "cache /tmp/torchinductor_secret": "cache torchinductor_…",
            "secret-7.lan_4242.1767225600123456789.pt.trace.json": "…pt.trace.json",
            "0/1, (s0/2)/4, s0//2, a/b/c.py, https://example.org/docs/x.html, x / y, x /self.scale": None,
        }
        notes = [f"--note=a={text}" for text in cases]
        text = self.export(self.file_of(chain(["a"])), *notes)
        self.assertEqual([note[1] for note in data_of(text)["notes"]], [kept or text for text, kept in cases.items()])
        self.assertNotIn("secret", text)

    def test_the_folders_of_sources_are_cut_whatever_their_names(self):
        home = "/home/Dr. Secret, Ada"
        nodes = chain(["a"], source={"file": f"{home}/secret: v1.x (2)/m.py", "line": 1})
        cases = {
            f"see {home}/secret: v1.x (2)/ckpt now": "see ckpt now",
            f"in {home} and more": "in ~ and more",
            f"in {home}/data/x.pt": "in x.pt",
            f"in {home[:-2]}… now": "in … now",
            "in '/scratch/Dr. Secret, Ada'": "in '~'",
        }
        text = self.export(self.file_of(nodes), *[f"--note=a={text}" for text in cases])
        self.assertEqual([note[1] for note in data_of(text)["notes"]], list(cases.values()))
        self.assertNotIn("secret", text.lower())

    def test_a_home_folder_does_not_name_the_page(self):
        home = self.folder / "home" / "secret"
        home.mkdir(parents=True)
        self.file_of(chain(["a"])).rename(home / "graph.json")
        self.assertNotIn("secret", self.export(home))

    def test_no_field_lets_a_path_through(self):
        path = "/home/ada/secret/deep/down/in/a/tree/of/folders/that/is/wider/than/a/note/x.py"
        source = {"file": path, "line": 3, "function": path, "code": f"load('{path}')"}
        nodes = chain([path, "b"], target=path, module=path, source=source, kwargs={"file": path}, deps=["b"])
        file = self.file_of({"name": path, "nodes": nodes})
        text = self.export(file, "--source", "--title", path, f"--note=b=one\n{path}", "--dep", "b:b")
        self.assertIn("load('x.py')", text)
        for word in ("/home", "/ada", "secret", str(self.folder)):
            self.assertNotIn(word, text)

    def test_names_of_onnx_are_no_paths(self):
        self.assertIn("/encoder/layer.0/MatMul", self.export(self.file_of(chain(["/encoder/layer.0/MatMul"]))))

    def test_holds_only_what_was_asked_for(self):
        nodes = layers(10)
        nodes[13]["source"] = {"file": "m.py", "line": 7, "code": "y = formula(x)"}
        nodes[2]["deps"] = ["attention0_3"]
        file = self.file_of(nodes, {"name": "other", "nodes": chain(["elsewhere"])})
        for word, flags in {
            "elsewhere": ["--graph", "forward"],
            "mlp7_2": ["--focus", "layers.1"],
            "remember": ["--no-notes"],
            "formula": ["--no-source"],
            '"findings":': ["--no-findings"],
        }.items():
            with self.subTest(word):
                given = [file, "--note", "mlp1_1=remember", *([] if word == "formula" else ["--source"])]
                self.assertIn(word, self.export(*given, *(["--source"] if word == "formula" else [])))
                self.assertNotIn(word, self.export(*given, *flags))

    def test_says_what_it_leaves_out(self):
        graphs = [{"name": f"g{index}", "nodes": chain([f"n{index}"])} for index in range(320)]
        graphs[-1]["nodes"][0]["deps"] = ["n319"]
        data = data_of(self.export(self.file_of(*graphs)))
        self.assertIn(f"The diagrams of {320 - len(data['graphs'])} graphs", data["leftOut"][0])
        self.assertIn("g319", [graph["label"] for graph in data["graphs"]])  # it has an error
        weights = [{"name": f"w{index}", "op": "get_attr", "target": f"w{index}"} for index in range(130)]
        data = data_of(self.export(self.file_of([*weights, *chain(["cat"], inputs=[w["name"] for w in weights])])))
        self.assertIn("30 of 131 nodes", data["leftOut"][0])
        data = data_of(self.export(self.file_of(layers(300)), "--flat"))
        self.assertIn("more than 2,000 boxes", data["leftOut"][0])

    def test_a_failure_leaves_the_old_page(self):
        old = self.export(SAMPLES / "cycle.txt")
        for flags in (["--focus", "nothing"], ["--scope", "selection"]):
            self.assertEqual(self.run_export(SAMPLES / "cycle.txt", *flags).returncode, 2)
            self.assertEqual(self.page.read_text(encoding="utf-8"), old)


@unittest.skipUnless(CHROMIUM, "needs chromium")
class BrowserTest(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def open(self, *arguments):
        self.export(*arguments)
        self.browser.open(self.page)
        return self.browser

    def tearDown(self):
        self.browser.value("0")  # takes in what is on its way
        self.assertEqual(self.browser.complaints, [])
        self.assertEqual(self.browser.requests, [self.page.as_uri()])

    def drawn(self):
        return self.browser.texts("#drawing text")

    def test_groups_open_and_close(self):
        browser = self.open(self.file_of(layers(10)))
        first = self.drawn()
        self.assertNotIn("mlp", first)
        browser.click("#boxes rect", "Open layers.0")
        self.assertNotIn("tanh", self.drawn())
        browser.click("#boxes rect", "Open mlp")
        self.assertLessEqual({"tanh", "attention", "layers.1\u20139"}, set(self.drawn()))
        browser.click("#boxes rect", "mlp0_1")
        self.assertEqual(browser.texts("#details h3, #details p"), ["mlp0_1", "torch.cos"])
        browser.click("#details button", "mlp0_2")
        self.assertEqual(browser.texts("#boxes .selected"), ["mlp0_2"])
        browser.press("Backspace", "0")
        browser.click("#boxes rect", "Close layers.0")
        self.assertEqual(self.drawn(), first)

    def test_all_groups_of_a_small_graph_open_at_once(self):
        browser = self.open(self.file_of(layers(10)))
        browser.click("#open-all")
        self.assertEqual(self.drawn().count("tanh"), 10)
        self.assertEqual(browser.texts("#open-all"), [])

    def test_search_opens_the_way_to_a_node_of_any_graph(self):
        browser = self.open(self.file_of(layers(10), {"name": "other", "nodes": chain(["elsewhere"])}))
        browser.search("MLP7 exp")
        self.assertEqual(browser.texts("#hits > p"), ["1 hit"])
        browser.press("Enter")
        self.assertEqual(browser.texts("#boxes .selected"), ["mlp7_2"])
        self.assertEqual(browser.texts("#crumbs button")[-2:], ["layers.7", "mlp"])
        browser.search("elsewhere")
        browser.click("#hits [role=option]")
        self.assertEqual(browser.texts("#boxes .selected"), ["elsewhere"])

    def test_keyboard_alone(self):
        browser = self.open(self.file_of(layers(10)))
        browser.value("document.getElementById('canvas').focus()")
        browser.press("ArrowDown", "Enter", "ArrowDown", "Enter", "ArrowDown", "ArrowDown")
        self.assertEqual(browser.texts("#details h3"), ["attention0_1"])

    def test_pan_and_zoom(self):
        browser = self.open(SAMPLES / "cycle.txt")
        where = "(({x, width}) => [x, width])(document.getElementById('drawing').getBoundingClientRect())"
        x, width = browser.value(where)
        for kind, to in (("mousePressed", 20), ("mouseMoved", 60), ("mouseReleased", 60)):
            browser.call("Input.dispatchMouseEvent", type=kind, x=to, y=200, button="left")
        self.assertAlmostEqual(browser.value(where)[0], x + 40, delta=1)
        browser.click("#larger")
        self.assertAlmostEqual(browser.value(where)[1], width * 1.25, delta=2)

    def test_lenses_and_themes(self):
        browser = self.open(SAMPLES / "host-sync.txt", "--lens", "memory", "--theme", "dark")
        self.assertEqual(browser.texts("#tabs [aria-current=true]"), ["Memory"])
        memory = self.drawn()
        browser.click("#tabs button", "Devices")
        self.assertIn("cuda:0", browser.texts("#legend span"))
        self.assertNotEqual(self.drawn(), memory)
        ink = "getComputedStyle(document.querySelector(`#drawing text[font-size='13']`)).fill"
        self.assertEqual(browser.value(ink), browser.value("getComputedStyle(document.body).color"))
        dark = browser.value(ink)
        browser.click("#theme")
        self.assertNotEqual(browser.value(ink), dark)

    def test_findings_and_notes_lead_to_their_nodes(self):
        browser = self.open(self.file_of(layers(10)), "--dep", "mlp7_1:mlp7_2", "--note", "mlp3_0=remember")
        browser.click("#findings .row", "Cycles")
        self.assertIn(browser.texts("#boxes .selected"), (["mlp7_1"], ["mlp7_2"]))
        browser.click("#tabs button", "Overview")
        browser.click("#overview .note", "remember")
        self.assertEqual(browser.texts("#boxes .selected"), ["mlp3_0"])
        self.assertIn("remember", self.drawn())

    def test_overview_says_what_the_commands_say(self):
        for sample, command in (("recompiles", "compiles"), ("hang", "cycles"), ("time", "profile"), ("fit", "step")):
            with self.subTest(sample):
                browser = self.open(SAMPLES / sample)
                browser.click("#tabs button", "Overview")
                run = [os.environ["FXLENS_PROGRAM"], command, str(SAMPLES / sample)]
                lines = subprocess.run(run, capture_output=True, text=True, check=True).stdout.splitlines()
                answer = next(line for line in lines if len(line.split()) > 6 and str(SAMPLES) not in line)
                shown = browser.texts("#overview")[0]
                self.assertIn(answer.removeprefix("Across ranks:").strip(" .").lower(), shown.lower())
                rows = browser.texts("#overview .figures tr:has(td)")
                printed = [re.split(" {2,}", line.strip()) for line in lines if re.match(r" +[\d.]+ .*%  ", line)]
                for row, (*figures, name) in zip(rows, printed if command == "profile" else [], strict=True):
                    self.assertRegex(row, f"^{re.escape(name.rstrip('…'))}.*{re.escape(''.join(figures))}$")
                if command == "cycles":
                    self.assertEqual(browser.texts("#overview h1"), ["Deadlock of ranks 2\u20133"])
                    self.assertIn("train.py:18 in traintrain.py:24 in train", browser.texts("#overview .words tr"))
                if command == "step":
                    self.assertIn(", ".join(browser.texts("#overview .legend span")), map(str.strip, lines))
                self.assertNotIn(str(SAMPLES.parent), self.page.read_text(encoding="utf-8"))

    def test_files_without_a_graph(self):
        log = self.folder / "job.log"
        log.write_text(
            "V0101 00:00:00.000000 1 torch/_dynamo/guards.py:1] [0/1] [__recompiles] "
            "Recompiling function decode in /srv/secret/generate.py:86\n"
            "V0101 00:00:00.000000 1 torch/_dynamo/guards.py:1] [0/1] [__recompiles]     "
            "triggered by the following guard failure(s):\n"
            "V0101 00:00:00.000000 1 torch/_dynamo/guards.py:1] [0/1] [__recompiles]     "
            "- 0/0: name == '/srv/secret/weights.pt'\n"
        )
        browser = self.open(log)
        self.assertIn("weights.pt", browser.texts("#overview .cause")[0])
        self.assertNotIn("secret", self.page.read_text(encoding="utf-8"))

    def test_hostile_names_stay_text(self):
        nodes = chain(HOSTILE)
        for node in nodes:
            name = node["name"]
            node.update(target=name, module=name, source={"file": name, "line": 1, "code": name}, deps=[name])
        words = " ".join(HOSTILE)
        file = self.file_of({"name": words, "nodes": nodes})
        browser = self.open(file, "--source", "--title", words, f"--note=__proto__={words}")
        spelt = [name.replace("\u2028", "\\u2028").replace("\u202e", "\\u202e") for name in HOSTILE]
        self.assertEqual(browser.value("document.title"), " ".join(spelt))
        for name in spelt:
            browser.search(name)
            browser.press("Enter")
            self.assertEqual(browser.texts("#details h3"), [name])
        self.assertIn("<!--<script>", self.drawn())
        browser.click("#tabs button", "Overview")
        self.assertIn(" ".join(spelt), browser.texts("#overview .note")[0])
        self.assertEqual(browser.value("[window.hit, document.scripts.length, document.images.length]"), [None, 3, 0])

    def test_the_policy_refuses_a_request(self):
        browser = self.open(SAMPLES / "cycle.txt")
        self.assertEqual(browser.value("fetch('data:,x').then(() => 'fetched', () => 'refused')"), "refused")
        self.assertIn("Content Security Policy", json.dumps(browser.complaints))
        browser.open(self.page)


if __name__ == "__main__":
    result = unittest.main(exit=False).result
    sys.exit(1 if not result.wasSuccessful() else 77 if len(result.skipped) >= result.testsRun else 0)
