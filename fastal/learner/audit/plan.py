"""The cheapest way to a certificate: label the riskiest rows outright, and draw from the others.

A plan only sets the cost. The certificate holds whatever the plan.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

BETS = np.array([0.5, 0.7, 0.85])
"""The bets c to try, which are the stakes on the surest rows. Near 1 is best if they have no
errors, and ruinous if they do."""

LEAST_CHANCES = np.array([0.06, 0.15, 0.35, 1.0])
"""The floors a₀ to try: the surest rows' chance of a draw, over the riskiest'. 1 is uniform."""

TOP_RISK = 0.5
"""Rows this risky are drawn most often. Below it, chances fall as the risk's square root, which
gives the estimate of the total loss its least variance."""

N_GROUPS = 36
"""Rows are planned for in groups of like risk, which grow by about a third from the riskiest."""


class PlanInputs(NamedTuple):
    """What the search for a plan needs to know."""

    risks: np.ndarray
    """The expected losses of a uniform sample of the rows that can be asked for."""
    n_rows: int
    """How many rows that sample stands for."""
    severity: float
    excess: float
    """The least loss among those rows that would miss the goal."""
    reward: float
    """How much ``excess`` grows with each loss that is found, as it does in a search."""
    evidence_wanted: float
    """The log e-value that is still needed."""
    exposure: float = 0.0
    """The summed exposure of the earlier draws. Each loss that is found adds to their evidence."""


class Plan(NamedTuple):
    """The riskiest rows to label outright, the expected labels in all, and how to draw."""

    n_chosen: int
    n_labels: float
    bet: float
    least_chance: float


def chances(risks: np.ndarray, least: float | np.ndarray) -> np.ndarray:
    """Give the chance that a row is kept, once it has been proposed."""
    return np.clip(np.sqrt(risks / TOP_RISK), least, 1)


def cheapest_plan(now: PlanInputs) -> Plan:
    """Search for the plan with the fewest expected labels."""
    risks, scale = np.sort(now.risks)[::-1], now.n_rows / len(now.risks)
    edges = np.unique(np.geomspace(1, len(risks) + 1, N_GROUPS).round().astype(int) - 1)
    sizes = np.diff(edges) * scale
    totals = np.add.reduceat(risks, edges[:-1]) * scale

    # The axes: groups chosen outright, least chance, bet, new exposure, and group.
    n_chosen = edges[:-1] * scale
    corrected = (totals.cumsum() - totals)[:, None, None, None]
    is_left = np.triu(np.ones((len(sizes), len(sizes))))
    losses = is_left * totals
    least = LEAST_CHANCES[:, None, None, None]
    stakes = BETS[:, None, None] * least / chances(totals / sizes, least)
    exposures = np.append(0, np.geomspace(0.1, 30, 48)) * now.evidence_wanted / now.excess
    is_drawn = -np.expm1(-exposures[:, None] / stakes)

    found = corrected + np.tensordot(losses, is_drawn, (1, -1))
    left = losses.sum(axis=1)[:, None, None, None] + corrected - found
    variance_cost = -np.log1p(-stakes * now.severity) / now.severity - stakes
    evidence = (
        now.exposure * (1 + now.reward) * found
        + exposures * (now.excess + now.reward * found - left)
        - np.tensordot(losses, is_drawn * variance_cost, (1, -1))
    )
    costs = n_chosen[:, None, None, None] + np.tensordot(is_left * sizes, is_drawn, (1, -1))
    costs[evidence < now.evidence_wanted] = np.inf
    chosen, chance, bet, _ = best = np.unravel_index(costs.argmin(), costs.shape)
    outright = max(now.n_rows - int(np.ceil(now.excess)) + 1, 1)  # the rest may all be wrong
    if outright <= costs[best]:
        return Plan(outright, outright, BETS[0], 1.0)
    return Plan(round(n_chosen[chosen]), costs[best], BETS[bet], LEAST_CHANCES[chance])


def draw(
    rows: np.ndarray,
    risks_of: Callable[[np.ndarray], np.ndarray],
    plan: Plan,
    n: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw ``n`` distinct rows, and give each draw's exposure and stake.

    Rows are proposed uniformly and kept by their `chances`, so only the proposed ones need a
    prediction, however large the pool. ``risks_of`` takes sorted, distinct rows.
    """
    proposed, kept_chances = np.empty(0, np.int64), np.empty(0)
    kept = proposed
    while len(kept) < min(n, len(rows)):
        more = rows[rng.integers(len(rows), size=max(int(n / plan.least_chance), len(proposed)))]
        distinct, inverse = np.unique(more, return_inverse=True)
        own = chances(risks_of(distinct), plan.least_chance)[inverse]
        kept_chances = np.append(kept_chances, np.where(rng.random(len(more)) < own, own, 0))
        proposed = np.append(proposed, more)
        kept = np.flatnonzero(kept_chances)
        kept = kept[np.sort(np.unique(proposed[kept], return_index=True)[1])][:n]
    unit = plan.bet * plan.least_chance
    exposures = np.diff(kept, prepend=-1) * unit / len(rows)
    return proposed[kept], exposures, unit / kept_chances[kept]
