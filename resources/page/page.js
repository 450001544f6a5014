// Shows what ui/page has written. It lays out and analyses nothing, and text from files becomes text nodes only.
//
// Of a graph, where a number in capitals is one of the pool:
//   pictures  [group, PLACES, ITEMS, ...DRAWINGS], of which `looks` picks one for each lens
//   PLACES    [width, height, ...(x, y, width, height, kind)], for each box; ITEMS says what each box shows
//   items     [name, label, picture, host, group, end, SUBTITLE, ...ROWS], or only [label] if it is not drawn.
//             Groups are numbered in preorder, and an item holds those from `group` up to `end`.
//   ROW       [LABEL, isCode, TEXT, ...items]
//   toggles   [group, the picture in which it is open, that in which it is closed]
//   allOpen   the picture in which all groups are open, or -1
"use strict";
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const pool = JSON.parse(byId("pool").textContent);
const graphs = new Map(data.graphs.map(graph => [graph.id, graph]));
const [NODE, FOLDED, FRAME, STUB] = [0, 1, 2, 3];
const TITLE_HEIGHT = 30;
const GREY = 7;
const canvas = byId("canvas");
const search = byId("search");
const camera = {x: 0, y: 0, scale: 1};
const view = {graph: null, lens: data.lens, picture: 0, boxes: [], selected: null, hits: [], hit: 0};

for (const graph of data.graphs) {
    graph.opens = new Map(graph.toggles.map(([group, open]) => [group, open]));
    graph.closes = new Map(graph.toggles.map(([group, , closed]) => [group, closed]));
    graph.items = graph.items.map(([name, label, picture, host, group, end, ...details]) =>
        ({graph, name, label: label || name, picture, host, group, end, details}));
}

// Elements

function make(tagAndClasses, ...children) {
    const [tag, ...classes] = tagAndClasses.split(".");
    const element = document.createElement(tag);
    element.classList.add(...classes);
    return fill(element, children);
}

function fill(element, ...children) {
    element.replaceChildren(...children.flat(Infinity).filter(Boolean));
    return element;
}

function makeSvg(tag, attributes) {
    const element = document.createElementNS(canvas.namespaceURI, tag);
    for (const name in attributes)
        element.setAttribute(name, attributes[name]);
    return element;
}

const button = (classes, onclick, ...children) => Object.assign(make("button" + classes, children), {onclick});
const section = (title, ...children) => make("section", make("h2", title), children);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const separated = (parts, separator) => parts.map((part, index) => [index > 0 && separator, part]);
const dot = severity => make("span.dot" + ["", ".warning", ".error"][severity]);

function inHue(element, hue) {
    element.style.color = `var(--hue${hue})`;
    return element;
}

/** A button to an item of a graph, or to the graph; plain if the page does not have that graph. */
function leadingTo(id, number, classes, ...children) {
    const graph = graphs.get(id);
    return graph ? button(classes, () => graph.items[number] ? reveal(graph.items[number]) : showGraph(graph), children)
                 : make("span" + classes.replace(".link", ""), children);
}

const findingRow = namesGraph => ([severity, message, place, lens, graph, item, label]) =>
    leadingTo(graph, item, ".row", dot(severity), make("span.faint.kind", lens ? data.lenses[lens] : "Program"),
              make("span.grows", message, namesGraph && label && make("span.faint", " · " + label)),
              make("span.faint", place));
const noteCard = ([, text, place, , graph, item]) => leadingTo(graph, item, ".note", make("div.faint", place), text);
const countsText = counts => ["note", "warning", "error"].map((noun, severity) =>
    counts[severity] && counted(counts[severity], noun)).filter(Boolean).reverse().join(" · ");

// The Overview

function causeCard(cause, index) {
    const summary = make("summary", dot(cause.severity),
                         make("div.grows", make("b", cause.title), make("div.faint", cause.detail)),
                         make("span.faint", cause.cost));
    return Object.assign(make("details.cause", summary, cause.code && make("pre", cause.code),
                              cause.changes && make("pre", cause.changes), cause.remedy && make("p", cause.remedy),
                              graphs.has(cause.graph) && leadingTo(cause.graph, -1, ".link", "Show the graph")),
                         {open: index === 0});
}

function table(headings, rows, classes = "") {
    return make("section", make("table" + classes, make("tr", headings.map(text => make("th", text))),
                                rows.map(cells => make("tr", cells.map(cell => make("td", cell))))));
}

function share(text) {
    const bar = make("i");
    bar.style.width = Math.min(100, Number(text.match(/[\d.]+/)?.[0] ?? 0)) + "%";
    return [make("span.share", bar), make("span.figure", text)];
}

function answerTable({title, rows: [headings, ...rows], hasFigures}) {
    if (!hasFigures)
        return make("div", title && make("h2", title), table(headings, rows, ".words"));
    const cellOf = (text, at) => at === 0 ? Object.assign(make("div", text), {title: text})
                                          : headings[at] === "Share" && text ? share(text) : text;
    return table([title || headings[0], ...headings.slice(1)], rows.map(cells => cells.map(cellOf)), ".figures");
}

function partsBar(parts) {
    const pieces = parts.map(([label, hue, bytes]) => {
        const piece = Object.assign(inHue(make("i"), hue), {title: label});
        piece.style.flexGrow = bytes;
        return piece;
    });
    return [make("div.parts", pieces), make("div.legend", parts.map(([label, hue]) => make("span", inHue(make("i"), hue), label)))];
}

const answerSection = ({title, sentences, link, parts, facts, tables}) => section(
    title, sentences.map(text => make("p", text)), graphs.has(link?.[0]) && make("p", leadingTo(link[0], -1, ".link", link[1])),
    parts && partsBar(parts), facts && make("dl", facts.map(([label, text]) => [make("dt", label), make("dd", text)])),
    tables.length && make("div.tables", tables.map(answerTable)));

/** What several graphs say word for word, as the stages of one compilation do, is one row that leads to the first. */
function mergedFindings() {
    const rows = new Map();
    for (const finding of data.findings) {
        const key = JSON.stringify(finding.slice(0, 4));
        rows.set(key, [...rows.get(key) ?? [], finding]);
    }
    return [...rows.values()].map(([first, ...rest]) =>
        rest.length && first[6] ? [...first.slice(0, 6), `${first[6]}, and ${rest.length} more`] : first);
}

function fillOverview() {
    const {headline, remarks, cards, causes, functions, sections} = data.overview;
    const functionRow = ([name, outcome, count, kernels, time, graph]) =>
        [[leadingTo(graph, -1, ".link", name), outcome && make("span.badge", outcome)], count, kernels, time];
    const graphRow = graph => [[leadingTo(graph.id, -1, ".link", graph.label),
                                make("div.faint", pool[graph.lenses[0]].summary)], graph.size];
    const hasCards = cards.length > (functions.length ? 0 : 1); // a single one repeats the headline
    fill(byId("overview"), headline && make("p.faint", data.title), make("h1", headline || data.title),
         remarks && make("p.lead.faint", remarks),
         hasCards && make("div.cards", cards.map(([title, figure, note, hue]) => make(
             "div", make("h2", title), hue === GREY ? make("b", figure) : inHue(make("b", figure), hue),
             make("p.faint", note)))),
         data.notes.length && section("Notes", data.notes.map(noteCard)),
         functions.length + causes.length && make(
             "div.columns", causes.length && section("Fix these first", causes.map(causeCard)),
             table(["Functions", "Graphs", "Kernels", "Time"], functions.map(functionRow))),
         sections.map(answerSection),
         data.findings && section("Findings", make("p.faint", countsText(data.counts) || "None."),
                                  mergedFindings().map(findingRow(graphs.size > 1))),
         graphs.size && table(["Diagrams, each on its own", "Size"], inOrder().map(graphRow)),
         data.leftOut.length && section("Left out", make("ul", data.leftOut.map(text => make("li", text)))));
}

const inOrder = () => [...data.graphs].sort((a, b) => a.id - b.id);

function showPane(isOverview) {
    byId("overview").hidden = !isOverview;
    byId("diagram").hidden = isOverview;
    [...byId("tabs").children].forEach((tab, index) =>
        tab.setAttribute("aria-current", index === (isOverview ? 0 : view.lens + 1)));
    byId("graph").value = isOverview ? "" : view.graph.id;
}

// The diagram

function paint(part, x, y, parent) {
    if (Array.isArray(part)) {
        for (let at = 0; at < part.length; at += 3)
            paint(pool[part[at + 2]], x + part[at], y + part[at + 1], parent);
    } else if (part.d) {
        parent.append(makeSvg("path", {...pool[part.a], d: part.d, transform: `translate(${x} ${y})`}));
    } else {
        const attributes = {...pool[part.a], x, y, textLength: part.w, lengthAdjust: "spacingAndGlyphs"};
        parent.append(fill(makeSvg("text", attributes), pool[part.t]));
    }
}

const holds = (outer, inner) => outer.group <= inner.group && inner.group < outer.end;
const toggled = box => (box.kind === FRAME ? view.graph.closes : view.graph.opens).get(box.item.group) ?? -1;

/** The box that is an item or shows it, or else the closed one that holds it. */
function boxOf(item) {
    const host = view.graph.items[item.host] ?? item;
    return view.boxes.find(box => box.item === host && box.kind !== STUB) ??
           view.boxes.find(box => box.kind === FOLDED && holds(box.item, item));
}

function showPicture(number) {
    view.picture = number;
    view.boxes = [];
    const drawing = document.createDocumentFragment();
    const [group, placesAt, itemsAt, ...drawings] = view.graph.pictures[number] ?? [];
    if (drawings.length) {
        paint(pool[drawings[view.graph.looks[view.lens]]], 0, 0, drawing);
        view.boxes = pool[itemsAt].map((item, index) => {
            const [x, y, width, height, kind] = pool[placesAt].slice(2 + 5 * index, 7 + 5 * index);
            const box = {x, y, width, height, kind, item: view.graph.items[item]};
            box.element = makeSvg("rect", {x: x - 2, y: y - 2, width: width + 4, rx: 8,
                                           height: (kind === FRAME ? TITLE_HEIGHT : height) + 4});
            const hint = kind === STUB ? "Go to " : kind === NODE || toggled(box) < 0 ? "" : kind === FRAME ? "Close " : "Open ";
            fill(box.element, fill(makeSvg("title"), hint + box.item.name)).box = box;
            return box;
        });
    }
    fill(byId("drawing"), drawing);
    fill(byId("boxes"), view.boxes.map(box => box.element));
    const frames = view.boxes.filter(box => box.kind === FRAME && holds(box.item, {group}));
    const crumbs = [button(".link", () => showGraph(view.graph), "Whole graph"),
                    ...frames.map(({item}) => button(".link", () => reveal(item), item.name))];
    fill(byId("crumbs"), drawings.length ? separated(crumbs, " › ") : "This diagram is too large for a page.");
    byId("open-all").hidden = view.graph.allOpen < 0 || view.graph.allOpen === number;
    markBoxes();
}

function markBoxes() {
    const hits = view.hits.filter(item => item.graph === view.graph);
    const shown = new Set(hits.map(item => view.graph.items[item.host] ?? item));
    const groups = [...new Set(hits.map(item => item.group))];
    const selected = view.selected && boxOf(view.selected);
    for (const box of view.boxes) {
        const holdsHit = box.kind === FOLDED && groups.some(group => holds(box.item, {group}));
        box.element.classList.toggle("hit", box.kind !== STUB && (shown.has(box.item) || holdsHit));
        box.element.classList.toggle("selected", box === selected);
    }
}

function select(item) {
    view.selected = item;
    const [subtitle, ...rows] = (item?.details ?? view.graph.about).map(number => pool[number]);
    const cells = rows.map(([label, isCode, text, ...numbers]) => {
        const links = numbers.map(number => view.graph.items[number]).map(other =>
            other.details.length ? button(".link", () => reveal(other), other.label) : other.label);
        return [make("dt", pool[label]),
                make(isCode ? "dd.code" : "dd", separated([...links, pool[text]].filter(Boolean), ", "))];
    });
    const isShut = item?.end && !view.graph.opens.has(item.group);
    fill(byId("details"), make("h3", item?.name ?? view.graph.label), subtitle !== item?.name && make("p.code.faint", subtitle),
         make("dl", cells),
         isShut && make("p.faint", "What it holds was left out, to keep the page small."),
         !item && make("p.faint", "Click a node for its details, or a group to open it."));
    markBoxes();
}

function showLens(lens) {
    view.lens = lens;
    showPane(false);
    showPicture(view.picture);
    const {summary, lines, title, legend} = pool[view.graph.lenses[lens]];
    fill(byId("legend"), title && make("span.faint", title), legend.map(([label, hue, sample]) =>
        make("span", inHue(make("i" + ["", ".edge", ".edge.dashed"][sample]), hue), label)));
    const findings = (data.findings ?? []).filter(([, , , ofLens, graph]) =>
        (graph === view.graph.id || graph === null) && (lens === 0 || ofLens === lens));
    const counts = [0, 1, 2].map(severity => findings.filter(finding => finding[0] === severity).length);
    const answer = summary || (findings.length || legend.length ? "" : "Nothing to report.");
    fill(byId("lens"), (answer || lines.length) && [make("h2", data.lenses[lens] + " · this graph alone"),
                                                    make("p", answer), lines.map(line => make("p.faint", line))]);
    Object.assign(fill(byId("findings"), make("summary", make("b", "Findings"), countsText(counts)),
                       findings.map(findingRow(false))),
                  {hidden: !findings.length, open: counts[2] > 0 || (window.innerHeight > 640 && counts[1] > 0)});
}

function showGraph(graph) {
    Object.assign(view, {graph, picture: 0, selected: null});
    showLens(view.lens);
    select(null);
    const notes = data.notes.filter(note => note[4] === graph.id);
    fill(byId("notes"), notes.length && [make("h2", "Notes"), notes.map(noteCard)]);
    fit(true);
}

/** Opens the way to an item, and a group itself too. */
function reveal(item) {
    if (item.graph !== view.graph)
        showGraph(item.graph);
    showPane(false);
    const box = boxOf(item);
    if (!box || box.kind === FOLDED || item.end)
        showPicture(item.end ? view.graph.opens.get(item.group) ?? item.picture : item.picture);
    select(item);
    moveTo(boxOf(item), true);
    canvas.focus({preventScroll: true});
}

/** Opens or closes a group, which stays where it is on the screen as far as it can. */
function activate(box) {
    if (box.kind === STUB)
        return reveal(box.item);
    if (box.kind === NODE || toggled(box) < 0)
        return select(box.item);
    showPicture(toggled(box));
    const after = view.boxes.find(other => other.kind !== STUB && other.item.end && other.item.group === box.item.group) ??
                  boxOf(box.item);
    select(after.item);
    camera.x += (box.x + box.width / 2 - after.x - after.width / 2) * camera.scale;
    camera.y += (box.y - after.y) * camera.scale;
    moveTo(after);
}

// The camera

function pan(dx, dy) {
    camera.x += dx;
    camera.y += dy;
    byId("camera").setAttribute("transform", `translate(${camera.x} ${camera.y}) scale(${camera.scale})`);
}

function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
    factor = Math.min(Math.max(camera.scale * factor, 0.005), 4) / camera.scale;
    camera.scale *= factor;
    pan((camera.x - x) * (factor - 1), (camera.y - y) * (factor - 1));
}

/** A picture that would be too small to read is shown from its top, and in its whole width if that can be read. */
function fit(staysLegible = false) {
    const [width, height] = pool[view.graph.pictures[view.picture]?.[1]] ?? [1, 1];
    const least = !staysLegible ? 0 : canvas.clientWidth / width > 0.5 ? Math.min(0.7, canvas.clientWidth / width) : 0.7;
    const scale = Math.max(least, Math.min(1.1, canvas.clientWidth / width, canvas.clientHeight / height));
    Object.assign(camera, {scale, x: (canvas.clientWidth - width * scale) / 2,
                           y: Math.max(0, canvas.clientHeight - height * scale) / 2});
    pan(0, 0);
    if (width * scale > canvas.clientWidth + 1 && view.boxes.length) {
        pan(-camera.x, 0);
        moveTo(view.boxes.reduce((top, box) => (box.y - top.y || box.x - top.x) < 0 ? box : top));
    }
}

/** Brings a box into view at a size that can be read. */
function moveTo(box, toMiddle = false) {
    const [roomX, roomY] = [canvas.clientWidth - 32, canvas.clientHeight - 32];
    const scale = Math.max(0.7, Math.min(toMiddle ? Math.max(1, camera.scale) : camera.scale,
                                         roomX / box.width, roomY / box.height));
    zoom(scale / camera.scale, camera.x + (box.x + box.width / 2) * camera.scale, camera.y + box.y * camera.scale);
    const shift = (start, length, room, ifTooLong) => 16 - start + (length > room ? ifTooLong * (room - length)
        : toMiddle ? (room - length) / 2 : Math.min(Math.max(start - 16, 0), room - length));
    pan(shift(camera.x + box.x * scale, box.width * scale, roomX, 0.5),
        shift(camera.y + box.y * scale, box.height * scale, roomY, 0));
}

/** Selects the nearest box in a direction. */
function step(dx, dy) {
    const from = view.selected && boxOf(view.selected);
    const distance = box => {
        if (!from)
            return box.y;
        const [x, y] = [box.x + box.width / 2 - from.x - from.width / 2, box.y - from.y];
        return x * dx + y * dy > 1 ? Math.abs(x) * (dx ? 1 : 0.5) + Math.abs(y) * (dx ? 4 : 1) : Infinity;
    };
    const boxes = view.boxes.filter(box => box.kind !== STUB && distance(box) < Infinity);
    const [box] = boxes.sort((a, b) => distance(a) - distance(b));
    if (box) {
        select(box.item);
        moveTo(box.kind === FRAME ? {...box, height: TITLE_HEIGHT} : box);
    }
}

// Search

function findHits() {
    const query = search.value.trim().toLowerCase();
    const words = query.split(/\s+/);
    const textOf = item => item.text ??= [item.name, item.label, pool[item.details[0]], ...item.details.slice(1)
        .map(row => pool[row]).filter(row => !row[1] && row.length === 3).map(row => pool[row[2]])].join("\n").toLowerCase();
    const rank = item => {
        const name = item.name.toLowerCase();
        return 2 * (name === query ? 0 : name.includes(query) ? 1 : item.end ? 2 : 3) + (item.graph !== view.graph);
    };
    view.hits = !query ? [] : data.graphs.flatMap(graph => graph.items)
        .filter(item => item.picture >= 0 && words.every(word => textOf(item).includes(word)))
        .map(item => [rank(item), item]).sort((a, b) => a[0] - b[0]).map(([, item]) => item);
    view.hit = 0;
    listHits(query !== "");
    markBoxes();
}

function listHits(isShown) {
    const first = Math.max(0, view.hit - 49);
    const options = view.hits.slice(first, first + 50).map((item, index) => {
        const where = [pool[item.details[0]], graphs.size > 1 && item.graph.label].filter(Boolean).join(" · ");
        const option = Object.assign(make("div", item.label, make("div.faint", where)), {id: "hit" + (first + index)});
        option.setAttribute("role", "option");
        option.setAttribute("aria-selected", first + index === view.hit);
        option.onclick = () => reveal(view.hits[view.hit = first + index]);
        return option;
    });
    fill(byId("hits"), make("p.faint", counted(view.hits.length, "hit")), options).hidden = !isShown;
    search.setAttribute("aria-expanded", isShown);
    search.setAttribute("aria-activedescendant", "hit" + view.hit);
    byId("hit" + view.hit)?.scrollIntoView({block: "nearest"});
}

// Input

/** Calls the handler that has the key's name. */
const onKeys = handlers => event => {
    if (Object.hasOwn(handlers, event.key) && !event.ctrlKey && !event.metaKey && !event.altKey) {
        event.preventDefault();
        handlers[event.key]();
    }
};

function stepThroughHits(by) {
    view.hit = Math.max(0, Math.min(view.hits.length - 1, view.hit + by));
    listHits(true);
}

function closeGroup() {
    const inner = view.selected ?? {group: view.graph.pictures[view.picture]?.[0]};
    const frame = view.boxes.findLast(box => box.kind === FRAME && holds(box.item, inner) && toggled(box) >= 0);
    if (frame)
        activate(frame);
}

search.oninput = findHits;
search.onfocus = () => listHits(search.value.trim() !== "");
search.onblur = () => listHits(false);
search.onkeydown = onKeys({ArrowDown: () => stepThroughHits(1), ArrowUp: () => stepThroughHits(-1),
                           Enter: () => view.hits.length && reveal(view.hits[view.hit])});
byId("hits").onmousedown = event => event.preventDefault(); // the search keeps the keyboard until the click
canvas.onkeydown = onKeys({
    ArrowDown: () => step(0, 1), ArrowUp: () => step(0, -1), ArrowLeft: () => step(-1, 0), ArrowRight: () => step(1, 0),
    Enter: () => view.selected && boxOf(view.selected) && activate(boxOf(view.selected)),
    Backspace: closeGroup, Escape: () => select(null),
    "+": () => zoom(1.25), "=": () => zoom(1.25), "-": () => zoom(0.8), "0": () => fit()});
document.onkeydown = event => event.target !== search && onKeys({"/": () => (search.focus(), search.select())})(event);

let drag = null;
canvas.onpointerdown = event => {
    if (event.button === 0 && event.isPrimary) {
        drag = {box: event.target.box, x: event.clientX, y: event.clientY, way: 0};
        canvas.setPointerCapture(event.pointerId);
    }
};
canvas.onpointermove = ({clientX: x, clientY: y, isPrimary}) => {
    if (drag && isPrimary) {
        pan(x - drag.x, y - drag.y);
        Object.assign(drag, {x, y, way: drag.way + Math.hypot(x - drag.x, y - drag.y)});
    }
};
canvas.onpointerup = canvas.onpointercancel = () => setTimeout(() => drag = null);
canvas.onclick = event => {
    if (drag?.way < 5 && event.detail < 2) // a double click opens a group once
        drag.box ? activate(drag.box) : select(null);
};
canvas.addEventListener("wheel", event => {
    const zooms = event.ctrlKey || event.metaKey;
    if (!zooms && window.top !== window && !document.hasFocus())
        return; // a notebook scrolls on, until the page is clicked
    event.preventDefault();
    const [dx, dy] = [event.deltaX, event.deltaY].map(delta => delta * (event.deltaMode ? 30 : 1));
    const corner = canvas.getBoundingClientRect();
    if (zooms)
        zoom(Math.exp(-Math.max(-25, Math.min(25, dy)) / 100), event.clientX - corner.x, event.clientY - corner.y);
    else
        pan(-dx, -dy);
}, {passive: false});
byId("larger").onclick = () => zoom(1.25);
byId("smaller").onclick = () => zoom(0.8);
byId("fit").onclick = () => fit();
byId("open-all").onclick = () => {
    showPicture(view.graph.allOpen);
    view.selected ? moveTo(boxOf(view.selected), true) : fit(true);
    canvas.focus({preventScroll: true});
};
byId("graph").onchange = ({target}) => target.value ? showGraph(graphs.get(Number(target.value))) : showPane(true);
byId("theme").onclick = () => document.documentElement.classList.toggle("dark");
byId("left-out").onclick = () => {
    showPane(true);
    byId("overview").scrollTop = byId("overview").scrollHeight;
};

// The start

function chooseLens(lens) {
    if (view.graph)
        return showLens(lens);
    view.lens = lens;
    showGraph(data.graphs[0]);
}

if (!document.documentElement.className && matchMedia("(prefers-color-scheme: dark)").matches)
    document.documentElement.className = "dark";
fill(byId("graph"), new Option("Whole program" + (graphs.size > 1 ? " · " + counted(graphs.size, "diagram") : ""), ""),
     inOrder().map(graph => new Option(`${graph.label} · ${graph.size}`, graph.id)));
fill(byId("tabs"), button("", () => showPane(true), "Overview"),
     data.lenses.map((title, lens) => button("", () => chooseLens(lens), title)));
fill(byId("title"), data.title + " · made with fxlens");
fill(byId("left-out"), data.leftOut.length && "Parts are left out: see which");
byId("left-out").hidden = !data.leftOut.length;
document.querySelector("header").hidden = !graphs.size;
fillOverview();
if (graphs.size && (data.startsWithDiagram || !data.overview.leads))
    showGraph(data.graphs[0]);
else
    showPane(true);
// A notebook may load the page before it gives it any room.
let hadRoom = window.innerWidth > 0;
window.onresize = () => {
    if (!hadRoom && view.graph)
        fit(true);
    hadRoom = true;
};
