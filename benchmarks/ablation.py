"""What each automatic rule is worth: the change in a score when that rule alone is turned off.

    python -m benchmarks.ablation [STAGE or part of a rule's name ...]

A rule is judged on the real tables, and on planted ones of the kind that it is meant for.
Beside the change stands that from other seeds, with the rule on. Both have a standard error over
the tables. A rule pays if turning it off loses more than that noise somewhere, or takes longer.
"""

import math
import sys
import time
import warnings
from contextlib import ExitStack
from multiprocessing import get_context
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import ablation_tasks as on
from benchmarks import quality_tables
from benchmarks.ablation_tasks import (
    OTHER_SEEDS,
    SEEDS,
    Task,
    ari,
    basket_ari,
    chosen_k,
    finds_smallest,
    likelihood,
    odd_rows,
)
from benchmarks.timing import print_table
from roughclust import FuzzyCentroids, KModes, KPrototypes, LatentClass, MatrixKModes


class Rule(NamedTuple):
    """An automatic rule. `switches` maps names in the package to stand-ins that turn it off."""

    name: str
    switches: dict[str, Any]
    tasks: list[Task]


def returns(value: Any) -> Any:
    """Return a stand-in for a function, which always gives this value."""
    return lambda *_, **__: value


def passes_on(position: int) -> Any:
    """Return a stand-in for a step, which gives back one of its arguments unchanged."""
    return lambda *arguments, **_: arguments[position]


def latent(*generators: on.Generator) -> list[Task]:
    return [ari(LatentClass, generate) for generate in (None, *generators)]


def both(*generators: on.Generator) -> list[Task]:
    """Return the tasks for a rule that serves the distance models as well."""
    return [*latent(*generators), *(ari(KPrototypes, g) for g in (None, *generators))]


READING = [
    Rule(
        "Codes for gaps", {"_columns.cell_steps.find_gap_codes": returns({})}, latent(on.gap_codes)
    ),
    Rule(
        "A code with strays beyond it",
        {"_columns.gap_codes._hides_code": returns(False)},
        latent(on.gap_codes_and_a_stray),
    ),
    Rule(
        "Integer codes, by their jumps",
        {"_columns.recognition.mark_jumps": passes_on(0)},
        latent(on.integer_codes),
    ),
    Rule(
        "Integer codes, by name",
        {"_text.names.says_code": returns(False)},
        latent(on.named_codes),
    ),
    Rule(
        "Identifiers",
        {"_columns.kinds.unused.Identifier.recognise": returns(None)},
        both(on.identifiers),
    ),
    Rule(
        "Pooled rare levels",
        {"_columns.kinds.levels.Pooled.recognise": returns(None)},
        latent(on.long_tails),
    ),
    Rule(
        "Tick boxes",
        {"_columns.kinds.levels.TickBox.recognise": returns(None)},
        latent(on.tick_boxes),
    ),
    Rule(
        "Several answers in a cell",
        {"_columns.kinds.answers._proven_separator": returns(None)},
        latent(on.several_answers),
    ),
    Rule(
        "Options with commas stay whole",
        {"_columns.kinds.answers.find_whole_answers": returns([])},
        latent(on.options_with_commas),
    ),
    Rule(
        "One spelling of a level",
        {"_text.words._case_is_meaning": returns(True)},
        latent(on.respelt_levels),
    ),
    Rule(
        "Few numbers are ordered levels",
        {"_columns.type_rules.MOST_STEPS": 2, "_columns.batteries.MOST_STEPS": 2},
        latent(on.ratings),
    ),
    Rule(
        "Worded scales are ordered",
        {"_columns.recognition.find_orders": passes_on(0)},
        latent(on.worded_ratings),
    ),
    Rule(
        "Dummies are one column",
        {"_columns.recognition.find_sets": returns([])},
        both(on.dummies),
    ),
    Rule("Twins share a vote", {"_fit.training.share_votes": passes_on(0)}, both(on.copied_noise)),
]

SCALING = [
    Rule(
        "The logarithm of skewed numbers",
        {"_columns.kinds.scales._skew": returns(0.0)},
        both(quality_tables.skewed_numbers),
    ),
    Rule(
        "Extreme values are pulled in",
        {"_columns.kinds.scales._KNEE": 1e6},
        [*both(quality_tables.outliers), ari(KModes), ari(KModes, on.only_wild_numbers)],
    ),
    Rule(
        "A tight far group stays far",
        {"_columns.kinds.scales._tail": returns(1.0)},
        [
            *both(),
            finds_smallest(LatentClass, on.far_group),
            finds_smallest(KPrototypes, on.far_group),
        ],
    ),
    Rule(
        "A wider bulk for a far twentieth",
        {"_columns.kinds.scales._tail_percent": returns(10)},
        both(on.far_segments),
    ),
    Rule(
        "A floor under the spread",
        {"_columns.kinds.scales._LEAST_SPREAD": 1e-9},
        both(on.rare_amounts),
    ),
    Rule(
        "Gamma is 1.5 variances, and not one",
        {"_engine.rule._GAMMA_IN_VARIANCES": 1.0},
        [
            ari(KPrototypes, g)
            for g in (None, on.numbers_are_noise, quality_tables.signal_in_numbers)
        ],
    ),
]

SEARCH = [
    Rule(
        "Swaps of the weakest centre",
        {"_fit.starts.RowStarts.failed_swaps": 0},
        both(on.many_clusters),
    ),
    Rule(  # These matter most after a single start, which is what choose_k makes at each k.
        "Moves with new classes",
        {"_fit.latent.search.try_new_classes": passes_on(0)},
        [*latent(), *chosen_k(LatentClass)],
    ),
    Rule(
        "Small segments are sought in a larger sample",
        {
            "_fit.latent.finish.seek_small_segments": passes_on(0),
            "_fit.latent.finish.seek_small_segments_quickly": lambda run, *_: run.statistics,
        },
        [finds_smallest(LatentClass, on.one_in_a_thousand)],
    ),
    Rule(
        "Moves with another start's classes",
        {"_fit.latent.search.combine": passes_on(0)},
        latent(on.many_clusters),
    ),
    Rule(
        "SQUAREM",
        {"_core.em.PLAIN_STEPS": math.inf},
        [ari(LatentClass), likelihood(on.minority, smoothing=0, n_init=10)],
    ),
    Rule(
        "A larger sample before all rows",
        {"_fit.latent.finish._SCREENED_ROWS": 10**9},
        [likelihood(on.many_rows)],
    ),
    Rule(
        "Correlated numbers",
        {"_fit.latent.blocks.BlockChoice._proposal": returns(None)},
        latent(on.correlated_numbers),
    ),
    Rule(
        "One twin of a number joins a block",
        {"_fit.latent.blocks._WHOLE_TWIN": 0},
        latent(on.copied_numbers),
    ),
    Rule(
        "Ordered shares lean along the steps",
        {"_engine.families.ordinal.Ordinal.suits": returns(False)},
        latent(on.ratings),
    ),
    Rule(
        "Integers without a trend are codes",
        {"_engine.families.trends._is_line": returns(True)},
        latent(on.few_codes_in_few_rows),
    ),
    Rule(
        "Heaped numbers become bands",
        {"_columns.recognition.find_heap": returns(None)},
        latent(on.heaped_amounts),
    ),
    Rule(
        "A variance floor for tied numbers",
        {"_engine.families.gaussian.tie_chances": returns(0)},
        latent(on.many_heaped_amounts),
    ),
    Rule(
        "Less fuzziness until centres part",
        {"_fit.fuzzy.FuzzyMethod.works": returns(True)},
        [ari(FuzzyCentroids)],
    ),
    Rule(
        "Annealing of objects",
        {"_fit.latent.starts._SPREADS": ()},
        [basket_ari(LatentClass, on.shops)],
    ),
    Rule(
        "Common items count less in the search",
        {"_fit.object_starts.rarities": returns(1.0)},
        [basket_ari(MatrixKModes, on.shops)],
    ),
    Rule(
        "Tiny baskets stay out of the search",
        {"_table.bags.Bags.substantial": lambda bags: np.ones(bags.n_rows, bool)},
        [basket_ari(MatrixKModes, on.tiny_baskets)],
    ),
    Rule(
        "Wide centres for item columns",
        {"_fit.item_columns._COVERAGE": 0.0},
        [basket_ari(MatrixKModes, on.shops)],
    ),
    Rule(
        "Item columns weigh more",
        {"_fit.distances.balancing_weights": lambda bags: np.ones(bags.layout.n_columns)},
        [basket_ari(MatrixKModes, on.shops)],
    ),
]

CHOOSING_K = [
    Rule(
        "A last sharp gain wins",
        {"_fit.choosing.criteria._knees": returns([])},
        chosen_k(LatentClass) + chosen_k(KPrototypes),
    ),
    Rule(
        "Tiny gains and classes make no knee",
        {"_fit.choosing.criteria._NEGLIGIBLE": 0},
        chosen_k(LatentClass),
    ),
    Rule(
        "Each parameter has a price",
        {"_fit.choosing.criteria._PRICE": 0},
        [*chosen_k(LatentClass), on.ONE_CLOUD],
    ),
    Rule(
        "Shuffled columns must be beaten",
        {"_fit.choosing.trials._beat_shuffled": lambda contests: [True] * len(contests)},
        chosen_k(LatentClass) + chosen_k(KPrototypes),
    ),
    Rule(
        "BIC may find what shuffles miss",
        {"_fit.choosing.trials.Trials._bic_finds_dependence": returns(False)},
        chosen_k(LatentClass),
    ),
]

OUTLIERS = [
    Rule(
        "Small clusters make no row usual",
        {"_scoring.yardsticks._SMALL": 1e-9},
        [on.THINNED, odd_rows(on.cluster_of_oddities)],
    ),
    Rule("Clusters are pulled to the table", {"_scoring.yardsticks._PULL": 0}, [on.THINNED]),
    Rule(
        "A floor under a cluster's variance",
        {"_scoring.yardsticks._LEAST_SHARE_OF_VARIANCE": 0},
        [on.THINNED],
    ),
    Rule("Correlations are damped", {"_scoring.yardsticks._KEPT_CORRELATION": 1.0}, [on.THINNED]),
    Rule(
        "Rows with gaps are stretched", {"_scoring.outliers._stretch": returns(1.0)}, [on.THINNED]
    ),
    Rule(
        "A smaller cluster is odder",
        {"_scoring.yardsticks._SIZE_POWER": 0},
        [on.THINNED, odd_rows(on.cluster_of_oddities)],
    ),
    Rule(
        "Surprise in the whole table",
        {"_scoring.yardsticks.OVERALL_WEIGHT": 1e-9},
        [on.THINNED, odd_rows(on.mixed_up_rows)],
    ),
    Rule(
        "Unseen levels are rare",
        {"_columns.kinds.base.Kind.strays": returns(None)},
        [on.THINNED, odd_rows(on.unseen_levels)],
    ),
    Rule(
        "Pooled levels are rare",
        {"_columns.kinds.levels.Pooled.strays": returns(None)},
        [on.THINNED, odd_rows(on.new_rare_levels)],
    ),
    Rule(
        "Wild numbers count beyond their scale",
        {"_columns.kinds.number.Number.strays": returns(None)},
        [on.THINNED, odd_rows(on.wild_numbers)],
    ),
]

STAGES = {
    "reading": READING,
    "scaling": SCALING,
    "search": SEARCH,
    "choose_k": CHOOSING_K,
    "outliers": OUTLIERS,
}
RULES = {rule.name: rule for rules in STAGES.values() for rule in rules}
TASKS = {task.name: task for rule in RULES.values() for task in rule.tasks}


class Trial(NamedTuple):
    """One task at some seeds, with one rule turned off, or with none."""

    task: str
    rule_off: str | None
    seeds: tuple[int, ...]


def turned_off(rule: Rule) -> ExitStack:
    """Return a context in which the package runs without the rule."""
    stack = ExitStack()
    for name, stand_in in rule.switches.items():
        stack.enter_context(patch(f"roughclust.{name}", stand_in))
    return stack


class Outcome(NamedTuple):
    scores: np.ndarray  # by table, the mean over the seeds
    seconds: float


def run(trial: Trial) -> Outcome:
    with threadpool_limits(1), turned_off(RULES[trial.rule_off]) if trial.rule_off else ExitStack():
        start = time.process_time()
        scores = np.mean([TASKS[trial.task].scores(seed) for seed in trial.seeds], axis=0)
        return Outcome(scores, time.process_time() - start)


def change(before: Outcome, after: Outcome) -> str:
    """Return the mean change in score, with its standard error over the tables."""
    changes = after.scores - before.scores
    return f"{changes.mean():+.3f} ± {changes.std(ddof=1) / math.sqrt(len(changes)):.3f}"


def report(rules: list[Rule], outcomes: dict[Trial, Outcome]) -> None:
    """Print a line for each rule and task. `outcomes` keeps the trials that stages share."""
    lines = [
        (
            Trial(task.name, None, SEEDS),
            Trial(task.name, rule.name, SEEDS),
            Trial(task.name, None, OTHER_SEEDS),
        )
        for rule in rules
        for task in rule.tasks
    ]
    trials = list(dict.fromkeys(trial for line in lines for trial in line if trial not in outcomes))
    for trial in trials:
        TASKS[trial.task].prepare()
    with get_context("fork").Pool() as pool:  # forked workers inherit the prepared tables
        outcomes |= zip(trials, pool.map(run, trials, chunksize=1), strict=True)
    rows = []
    for line in lines:
        usual, without, reseeded = (outcomes[trial] for trial in line)
        figures = f"{usual.scores.mean():.3f}", change(usual, without), change(usual, reseeded)
        rows.append(
            [line[1].rule_off, line[1].task, *figures, f"{without.seconds / usual.seconds:.2f}×"]
        )
    print_table(["Rule", "Task", "Score", "Rule off", "Other seeds", "Time, rule off"], rows)


def main(wanted: list[str]) -> None:
    warnings.simplefilter("ignore")
    outcomes: dict[Trial, Outcome] = {}
    for stage, rules in STAGES.items():
        if wanted and stage not in wanted:
            rules = [rule for rule in rules if any(part in rule.name for part in wanted)]
        if rules:
            report(rules, outcomes)


if __name__ == "__main__":
    main(sys.argv[1:])
