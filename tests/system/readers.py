"""Each format's real reader, giving rows that a test can compare with the session's own."""

import csv
import json
import os
import re
import shutil
import subprocess
import xml.etree.ElementTree as xml

from harness import TESTS, TIMEOUT, missing


def output_of(program, *arguments, **options):
    if not shutil.which(program):
        missing(program)
    result = subprocess.run([program, *arguments], capture_output=True, errors="replace", timeout=TIMEOUT, **options)
    assert result.returncode == 0, result.stderr
    return result


def on_one_line(name, reserved=""):
    """How a format that is made of lines shows a name."""
    escapes = {"\n": r"\n", "\t": r"\t", **{letter: f"\\x{ord(letter):02x}" for letter in reserved}}
    return "".join(escapes.get(letter, letter) for letter in name)


def speedscope(path):
    """The slices of all threads, as a name and nanoseconds. speedscope puts the arguments after a name."""
    package = os.environ.get("SEATRACE_SPEEDSCOPE", TESTS / "node_modules/speedscope")
    if not os.path.isdir(package):
        missing("npm's speedscope")
    profiles = json.loads(output_of("node", TESTS / "tools/speedscope_import.js", package, path).stdout)
    return [(name.split(' {"')[0], round(1000 * (end - start))) for _, slices in profiles for name, start, end in slices]


def babeltrace(path):
    """Each event as a dictionary of its fields, with its `ts` and its name as `event`."""
    result = output_of("babeltrace2", "--clock-cycles", "--no-delta", path)
    assert result.stderr == ""
    text = r'"(?:[^"\\]|\\.)*"'

    def value_of(word):
        if word[0] == '"':
            return re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), word[1:-1])
        return int(word, 0) if re.fullmatch(r"-?\d+|0x\w+", word) else float(word)

    events = []
    for line in result.stdout.split("\n")[:-1]:
        ts, name, rest = re.fullmatch(r"\[(\d+)\] (?:\S+ )?(\w+): (.*)", line).groups()
        event = {"ts": int(ts), "event": name, "args": []}
        for field, word in re.findall(rf"(\w+) = (?:[({{] )?({text}|-?(?:\d[\w.+-]*|inf|nan))", rest):
            if field == "key":
                event["args"].append((value_of(word),))
            elif field == "value" and event["args"]:
                event["args"][-1] += (value_of(word),)
            else:
                event[field] = value_of(word)
        events.append(event)
    return events


def btf(path):
    """The lines, once they are known to follow the format's header, order of time and states of tasks and runnables."""
    lines = path.read_text().split("\n")[:-1]
    header = dict(line.split(" ", 1) for line in lines[:4])
    assert (lines[0], header["#timeScale"]) == ("#version 2.1.3", "ns") and header["#creator"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", header["#creationDate"])
    moves = {"T": {"activate": (None, "active"), "start": ("active", "running"), "terminate": ("running", None)},
             "R": {"start": (None, "running"), "terminate": ("running", None)},
             "STI": {"trigger": (None, None)}, "SIG": {"write": (None, None)}}
    rows, states = [], {}
    for ts, source, source_instance, kind, target, instance, event, *note in (line.split(",") for line in lines[4:]):
        assert len(note) == (kind == "SIG") and int(ts) >= (rows[-1][0] if rows else 0)
        before, after = moves[kind][event]
        assert states.get((kind, target, int(instance))) == before
        states[kind, target, int(instance)] = after
        if kind in ("R", "SIG"):
            assert states["T", source, int(source_instance)] == "running"
        rows.append((int(ts), source, kind, target, int(instance), event, *note))
    assert not any(states.values())
    return rows


def qt(path):
    """Ranges and notes, each with its type's fields. Qt Creator pairs ends with begins by a stack for each category."""
    root = xml.parse(path).getroot()
    assert (root.tag, root.get("version")) == ("trace", "1.02")
    assert [child.tag for child in root] == ["eventData", "profilerDataModel", "noteData", "v8profile"]
    types = {event.get("index"): {field.tag: field.text for field in event} for event in root[0]}
    ranges, notes = ([{"ts": int(each.get("startTime")), "dur": int(each.get("duration")), "text": each.text,
                       **types[each.get("eventIndex")]} for each in part] for part in root[1:3])
    stacks = {}
    for each in sorted(ranges, key=lambda each: (each["ts"], -each["dur"])):
        end = each["ts"] + each["dur"]
        stack = stacks[each["type"]] = [open_end for open_end in stacks.get(each["type"], []) if open_end > each["ts"]]
        assert all(end <= open_end for open_end in stack)
        assert int(root.get("traceStart")) <= each["ts"] and end <= int(root.get("traceEnd"))
        stack.append(end)
    return ranges, notes


def dot(path):
    """The texts that Graphviz draws: for each node, for each edge with its nodes' first ones, and for each cluster."""
    result = output_of("dot", "-Tjson", path)
    assert result.stderr == ""
    graph = json.loads(result.stdout)
    texts = {each["_gvid"]: [step["text"] for step in each.get("_ldraw_", []) if step["op"] == "T"]
             for each in graph.get("objects", [])}
    clusters = ["".join(texts.pop(number)) for number in range(graph["_subgraph_cnt"])]
    edges = [(texts[edge["tail"]][0], texts[edge["head"]][0], edge["label"].split("\\n")[0], edge["color"])
             for edge in graph.get("edges", [])]
    return list(texts.values()), edges, clusters


def dgml(path):
    nodes, links = xml.parse(path).getroot()
    assert nodes.tag == "{http://schemas.microsoft.com/vs/2009/dgml}Nodes"
    by_id = {node.get("Id"): node.attrib for node in nodes}
    assert len(by_id) == len(nodes)
    return list(by_id.values()), [(by_id[link.get("Source")]["Label"], by_id[link.get("Target")]["Label"], link.attrib)
                                  for link in links]


def table(path):
    with open(path, newline="") as file:
        return list(csv.reader(file, strict=True))


def pprof(path):
    """The sample types, and the values for each path of names from the outermost on."""
    text = output_of("go", "tool", "pprof", "-raw", "-symbolize=none", path).stdout
    samples, locations = re.search(r"Samples:\n(.*)Locations\n(.*)Mappings\n", text, re.S).groups()
    names = dict(re.findall(r" *(\d+): 0x0 M=1 (.*?) \S*:\d+(?::\d+)? s=0(?:\(\))?\n", locations, re.S))
    types, *lines = samples.splitlines()
    sums = {}
    for values, numbers in (line.split(":") for line in lines):  # a function has a location for each sampled line
        path, values = tuple(names[number] for number in reversed(numbers.split())), values.split()
        sums[path] = tuple(int(value) + so_far for value, so_far in zip(values, sums.get(path, [0] * len(values))))
    return types.split(), sums


def folded(path):
    return {tuple(stack.split(";")): int(weight)
            for stack, weight in (line.rsplit(" ", 1) for line in path.read_text().split("\n")[:-1])}
