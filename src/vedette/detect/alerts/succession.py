"""Correlating: which episodes follow which more often than chance would have it.

In this pseudo-Bayesian correlation (Parrend et al., 2018, section 4.1.2) the probability of an alert given a
precursor is counted from the alerts themselves, and compared with its probability at any other time.
"""

from datetime import timedelta

import polars as pl

col = pl.col

#: Two sensors' clocks may differ by this much.
_SKEW = timedelta(seconds=90)
#: An episode may coincide with one that ended this long before; a learned link is as quick as ``_SOON``.
_WINDOW, _SOON = timedelta(minutes=30), timedelta(minutes=10)
#: What goes on for longer than this is a state of affairs, and has no moment to coincide with.
LONGEST_STEP = timedelta(hours=6)
#: An episode of this score may have consequences.
_LEADING = 0.3
_MOST_LEADERS, _MOST_ONSETS = 300, 200
#: A learned link has been seen this often, has this probability, and is this many times likelier than chance.
_SEEN, _LIKELY, _LIFT = 3, 0.5, 8
#: A single coincidence is kept if its chance is below this, as long as no more than a few are expected in all.
_CHANCE, _EXPECTED = 0.1, 4.0


def with_precursors(episodes: pl.DataFrame, period: timedelta) -> pl.DataFrame:
    """Add the signature (``first``) and subject (``leading``) that each episode follows, if any, and the odds.

    ``episodes`` are numbered, strongest first. ``chance`` is the probability of such an episode in any window,
    and ``probability`` that in the window after the leader's signature.
    """
    windows = max(period / _WINDOW, 1)
    occupied = (col("end") - col("start")).dt.total_seconds() // _WINDOW.seconds + 1
    episodes = episodes.with_columns(
        chance=1 - (occupied.sum().over("signature", "subject") / -windows).exp(),
        anywhere=1 - (_window("start").n_unique().over("signature") / -windows).exp(),
        standing=col("score").filter(col("score") >= _LEADING).sum().over("subject").round(3),
    )
    leaders = episodes.filter(col("score") >= _LEADING).head(_MOST_LEADERS)
    pairs = _near(leaders, episodes.filter(~col("passing"), col("meaning") != "relay"))
    pairs = pairs.join(_successions(episodes, pairs, windows), on=["first", "signature"], how="left")
    elsewhere = _is_rare_elsewhere(episodes, windows)
    same_traffic = col("steady") & col("local") & (col("number") > col("leader"))
    coincides = (col("chance") <= _CHANCE) & (col("subject") == col("leading")) | elsewhere | same_traffic
    links = (
        pairs.with_columns(col("learned").fill_null(False))
        .filter(col("learned") | coincides)
        .sort(~elsewhere, col("subject") != col("leading"), ~col("learned"), -col("lead_standing"), "leader")
        .unique("number", keep="first")
        .select("number", "first", "leading", "probability", "learned")
    )
    return episodes.join(links, on="number", how="left", maintain_order="left")


def _near(leaders: pl.DataFrame, episodes: pl.DataFrame) -> pl.DataFrame:
    """Each episode with the leaders during or just after which it began."""
    spans = leaders.select(
        leader="number",
        first="signature",
        leading="subject",
        lead_standing="standing",
        steady="relentless",
        opens=col("start") - _SKEW,
        closes=pl.min_horizontal(col("end"), col("start") + LONGEST_STEP) + _WINDOW,
    )
    spans = spans.with_columns(window=pl.int_ranges(_window("opens"), _window("closes") + 1)).explode("window")
    starts = episodes.with_columns(window=_window("start"))
    # The rarest are enough, and keep the join small however many alerts a window holds.
    starts = starts.filter(pl.int_range(pl.len()).over("window", order_by=["chance", "number"]) < _MOST_ONSETS)
    return starts.join(spans, on="window").filter(
        col("start").is_between("opens", "closes"),
        col("number") != col("leader"),
        # What never pauses has no moment to coincide with, except in the eyes of a second sensor.
        ~col("steady") | (col("signature") == col("first")),
    )


def _window(column: str) -> pl.Expr:
    return col(column).dt.epoch("s") // _WINDOW.seconds


def _successions(episodes: pl.DataFrame, pairs: pl.DataFrame, windows: float) -> pl.DataFrame:
    """For pairs of signatures, the ``probability`` of the second after the ``first``, and whether that is a rule."""
    # A signature that starts on twenty hosts at once has one onset.
    onsets = episodes.group_by("signature", window=_window("start")).agg(pl.min("start"))
    onsets = onsets.with_columns(onsets=pl.len().over("signature")).filter(col("onsets") <= _MOST_ONSETS)
    asked = pairs.select("first", "signature").unique().filter(col("first") != col("signature"))
    before = asked.join(onsets.select(first="signature", began="start", trials="onsets"), on="first")
    after = before.with_columns(opens=col("began") - _SKEW).sort("opens").join_asof(
        onsets.sort("start"), left_on="opens", right_on="start", by="signature", strategy="forward",
        check_sortedness=False,
    )  # fmt: skip
    counted = after.group_by("first", "signature").agg(
        pl.max("trials", "onsets"), seen=(col("start") <= col("began") + _SOON).sum()
    )
    prior = 1 - (-col("onsets").cast(pl.Float64) * (_SOON / _WINDOW) / windows).exp()
    # The mean of a beta posterior whose prior, worth one observation, is chance itself.
    posterior = (col("seen") + prior) / (col("trials") + 1)
    learned = (col("seen") >= _SEEN) & (posterior >= _LIKELY) & (posterior >= _LIFT * prior)
    return counted.select("first", "signature", probability=posterior, learned=learned)


def _is_rare_elsewhere(episodes: pl.DataFrame, windows: float) -> pl.Expr:
    """Whether an episode on another, less troubled host is so rare that the timing alone links it.

    Only an alert that does not say who caused it is linked in this way. The busier the network, the rarer it must
    be: the limit is set so that the number of links expected by chance stays small.
    """
    anonymous = (
        (col("attacked") | col("local"))
        & (col("meaning") != "relay")
        & (pl.max_horizontal("chance", "anywhere") <= _CHANCE)
    )
    rates = episodes.filter(anonymous).group_by("chance").agg(expected=pl.len() / windows).sort("chance")
    limit = rates.filter(col("expected").cum_sum() <= _EXPECTED)["chance"].max() or 0
    equal = (col("standing") == col("lead_standing")) & (col("number") > col("leader"))
    return anonymous & (col("chance") <= limit) & ((col("standing") < col("lead_standing")) | equal)
