"""Compiles the shipped Sigma rules, so that a hunt needs neither pySigma nor YAML. Run it after editing them."""

from vedette.detect.rules.rule import SHIPPED, dumps
from vedette.pipeline.rules import load_rules


def compiled() -> str:
    rules = load_rules([SHIPPED.parent])
    if rules.unusable:
        raise SystemExit("\n".join(rules.unusable))
    return dumps(rules.sigma)


if __name__ == "__main__":
    SHIPPED.write_text(compiled())
