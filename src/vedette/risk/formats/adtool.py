"""Attack-defence trees as ADTool saves them.

A child with ``switchRole`` counters its parent: the parent holds when its own refinement does and the
counter does not. Leaves of one side with the same label are one action. A leaf's prior is its value in the
"probability of success" domain, or else one half.
"""

from vedette.risk.document import Document
from vedette.risk.formats.markup import Element, words


def read(root: Element) -> Document:
    top = root.find("node")
    if top is None:
        raise ValueError("the ADTool tree has no node")
    reader = _Reader(root)
    goal = reader.add(top, defender=top.get("switchRole") == "yes")
    return {"goal": goal, "default_prior": 0.5, "nodes": reader.nodes, "defences": reader.defences}


class _Reader:
    def __init__(self, root: Element) -> None:
        self.nodes: Document = {}
        self.defences: Document = {}
        self.actions: dict[tuple[str, bool], str] = {}
        self.domains = {
            domain.get("id") for domain in root.iter("domain") if words(domain.findtext("class")).endswith(".ProbSucc")
        }

    def add(self, element: Element, defender: bool) -> str:
        """Add a node and all beneath it; return the name of the node that says whether it succeeds."""
        label = words(element.findtext("label")) or "unnamed"
        children = element.findall("node")
        parts = [self.add(child, defender) for child in children if child.get("switchRole") != "yes"]
        counters = [self.add(child, not defender) for child in children if child.get("switchRole") == "yes"]
        if parts:
            gate = "or" if element.get("refinement", "disjunctive") == "disjunctive" else "and"
            own = self.new(f"{label} (attempt)" if counters else label, {gate: list(dict.fromkeys(parts))})
        else:
            own = self.action(element, label, defender)
        if not counters:
            return own
        absent = [self.new(f"no {counter}", {"not": counter}) for counter in counters]
        return self.new(label if parts else f"{label} (not countered)", {"and": [own, *absent]})

    def action(self, element: Element, label: str, defender: bool) -> str:
        if (label, defender) not in self.actions:
            given = [p.text for p in element.findall("parameter") if p.get("domainId") in self.domains]
            name = self.actions[label, defender] = self.new(label, {"prior": given[0]} if given else {})
            if defender:
                self.defences[name] = {"enables": [name]}
        return self.actions[label, defender]

    def new(self, label: str, node: Document) -> str:
        name = label if label not in self.nodes else f"{label} #{len(self.nodes)}"
        self.nodes[name] = node
        return name
