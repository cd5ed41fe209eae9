"""Aggregating and prioritising: repeats become one episode, scored by what it means and how unusual it is."""

import polars as pl

from vedette.detect.alerts.meanings import GRAVE, UNREADABLE, trait
from vedette.detect.detector import SPAN
from vedette.detect.probing import ROUTINE
from vedette.summarise.alerts import SLOT_SECONDS
from vedette.summarise.network import Network

col = pl.col

#: One signature about one subject.
STREAM = ("signature", "subject")
_SLOTS_A_DAY = 86_400 // SLOT_SECONDS
#: Of a group with one row a day: on how many days it was seen. What merely runs past the end of a day counts once.
_DAYS = pl.min_horizontal(pl.len(), (col("end").max() - col("start").min()).dt.total_hours() // 12 + 1)
#: A stream that is silent for longer than this many slots begins a new episode.
_GAP = 3
#: Rows of one stream hardly ever differ in these. Where they do, the choice must not depend on their order.
_KINDS = (pl.min("meaning"), col("attacked", "local").all())
#: A surge is this many alerts in a slot, and this many times what the signature usually gives.
_SURGE, _SURGE_FACTOR = 100, 10
_SURGE_BONUS = 0.2
_STRONG, _MOST_REPEATS = 0.3, 4
#: This many doubtful look-ups in a day, without a pause and from hardly any other host, may be a tunnel.
_RELENTLESS, _TUNNEL = 2000, 0.5
#: A signature about this many subjects, hour after hour, describes the network and not an attack.
_CROWD, _LONG_HOURS = 10, 6
#: With this many outside attackers the network faces the Internet, and one of them has to try harder to stand out.
_PASSERS_BY, _DETERMINED = 5, 6


def episodes(alerts: pl.DataFrame, network: Network) -> pl.DataFrame:
    """One row per run of one signature about one subject, with its ``score`` and what that rests on."""
    streams = [col(name).to_physical() for name in STREAM]
    slots = _slots(alerts).sort(*streams, "slot")
    # A surge begins and ends within a slot, so it takes in the slots on either side.
    edges = [col("surge").shift(step) & _continues(step) & (col("slot").diff(step) == step) for step in (1, -1)]
    slots = slots.with_columns(surge=pl.any_horizontal("surge", *edges).fill_null(False))
    new = (~_continues(1) | (col("surge") != col("surge").shift()) | (col("slot").diff() > _GAP)).fill_null(True)
    runs = (
        slots.group_by(*STREAM, "surge", episode=new.cum_sum())
        .agg(*SPAN, pl.max("severity", "outsider", "days", "relentless", "other_days", "subjects", "hours"), *_KINDS)
        .drop("episode")
    )
    return _scored(runs, network)


def collapsed(told: pl.DataFrame) -> pl.DataFrame:
    """Many strong episodes of one stream as one, as when malware calls home every hour."""
    strong = col("score") >= _STRONG
    repeats = strong & (strong.sum().over(*STREAM, "surge") > _MOST_REPEATS)
    groups = told.group_by(*STREAM, "surge", alone=pl.when(~repeats).then("number"), maintain_order=True)
    return groups.agg(*SPAN, pl.exclude("count", "start", "end").first()).drop("alone")


def _continues(step: int) -> pl.Expr:
    return pl.all_horizontal(col(name) == col(name).shift(step) for name in STREAM)


def _slots(alerts: pl.DataFrame) -> pl.DataFrame:
    """The streams per slot, each with how common its signature is, and whether it is a ``surge``."""
    slots = (
        alerts.with_columns(attacked=col("role") == "attacked", local=col("role") == "host")
        .group_by(*STREAM, "slot")
        .agg(*SPAN, pl.max("severity", "outsider"), *_KINDS)
        .with_columns(day=(col("slot") - col("slot").min()) // _SLOTS_A_DAY)
    )
    daily = slots.group_by(*STREAM, "day").agg(*SPAN, peak=pl.max("count"), slots=pl.len())
    full_day = (col("slots") >= 0.9 * _SLOTS_A_DAY) & (col("count") >= _RELENTLESS)
    streams = daily.group_by(STREAM).agg(days=_DAYS, relentless=full_day.any())
    streams = streams.with_columns(
        other_days=col("days").sum().over("signature") - col("days"), subjects=pl.len().over("signature")
    )
    peaks = daily.group_by("signature", "day").agg(*SPAN, pl.max("peak"))
    usual_peak = pl.when(_DAYS > 1).then(col("peak").quantile(0.5, "lower"))
    signatures = (
        slots.group_by("signature")
        .agg(hours=(col("slot") * SLOT_SECONDS // 3600).n_unique(), middle=col("count").median())
        .join(peaks.group_by("signature").agg(peak=usual_peak), on="signature")
    )
    usual = pl.max_horizontal("peak", pl.when(col("hours") >= _LONG_HOURS).then("middle"), 0)
    return (
        slots.join(streams, on=STREAM)
        .join(signatures, on="signature")
        .with_columns(surge=(col("count") >= _SURGE) & (col("count") >= _SURGE_FACTOR * usual))
    )


def _scored(runs: pl.DataFrame, network: Network) -> pl.DataFrame:
    # The sensor's severity counts for more where the name says nothing, and is all there is to a guard's alert.
    trust = (
        pl.when(col("meaning") == "guard").then(0.75).when(col("meaning").is_in(UNREADABLE)).then(0.5).otherwise(0.1)
    )
    weight = (trait("weight") + trust * (col("severity").cast(pl.Float64).fill_null(0.6) - 0.6)).clip(0.01)
    crowd = pl.min_horizontal(_CROWD, pl.max_horizontal(_CROWD / 2, col("subject").n_unique() / 2))
    daily_everywhere = (col("subjects") >= crowd) & (col("days") + col("other_days") >= 2.5 * col("subjects"))
    all_day_everywhere = (col("subjects") >= _CROWD) & (col("hours") >= _LONG_HOURS)
    rarity = (
        pl.when(col("meaning") == "guard")
        .then(1 / (1 + (col("days") - 1) / 4))
        .when(trait("weight") >= GRAVE)
        .then(pl.when(daily_everywhere).then(0.1).otherwise(1.0))
        .when(all_day_everywhere | daily_everywhere)
        .then(0.1)
        .otherwise(1 / (1 + (col("days") - 1) / 2 + col("other_days") / 10))
    )
    score = pl.when(col("surge") & (trait("weight") > 0.1)).then(weight + _SURGE_BONUS).otherwise(weight * rarity)
    tunnel = col("relentless") & (col("meaning") == "lookup") & (col("subjects") < crowd)
    score = pl.when(tunnel).then(_TUNNEL).otherwise(score)
    runs = runs.with_columns(score=score, relentless=tunnel, passing=_is_passing())
    excused = col("passing") | network.has_role("subject", "scanner") & (trait("side") == "source")
    return runs.with_columns(score=pl.when(excused).then(col("score").clip(0, ROUTINE)).otherwise("score").round(3))


def _is_passing() -> pl.Expr:
    """Whether this is the Internet's daily probing: an outsider who got nowhere, and did only what others do."""
    outsider = col("outsider")
    exposed = col("subject").filter(outsider).n_unique() >= _PASSERS_BY
    aimed = trait("stage").is_in(["initial-access", "persistence"])
    own_tricks = col("signature").filter(aimed & (col("subjects") <= 2)).n_unique().over("subject")
    got_in = (trait("side") == "reply").any().over("subject")
    tried = aimed.any().over("subject")
    return outsider & ~got_in & pl.when(exposed).then(own_tricks < _DETERMINED).otherwise(~tried)
