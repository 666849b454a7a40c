"""Migrations of a model's rule and centres."""

from roughclust._fields import Fields

# For each `costs` of version 2, the families of its coded columns and of its numeric ones.
_FAMILIES = {
    "modes": ("modes", "means"),
    "ng": ("ng", "means"),
    "representatives": ("representatives", "means"),
    "fuzzy-centroids": ("fuzzy-centroids", "means"),
    "latent-class": ("categorical", "gaussian"),
    "item-mixture": ("item-multinomial", "gaussian"),
    "bags": ("item-modes", "means"),
}


def from_version_1(document: Fields) -> None:
    """Give a mixture an empty list of covariance blocks, which version 1 did not have."""
    if document.has("clusters") and document.child("clusters").has("priors"):
        document.child("clusters").entries["bundles"] = []


def from_version_2(document: Fields) -> None:
    """Name each column's family, where version 2 had one name for the costs of all."""
    clusters, columns = document.child("clusters"), document.children("columns")
    of_levels, of_numbers = _FAMILIES[clusters.choice("costs", _FAMILIES)]
    coded = [c for c in columns if c.has("counts") and not c.has("scale")]
    coded += [part for c in columns if c.has("parts") for part in c.children("parts")]
    numeric = [column for column in columns if column.has("scale")]
    blocks = _bundles(clusters, len(numeric)) if of_numbers == "gaussian" and numeric else []
    correlated = sorted(number for block in blocks for number in block)

    for column in coded:
        column.entries["family"] = of_levels
    for number, column in enumerate(numeric):
        column.entries["family"] = "correlated-gaussian" if number in correlated else of_numbers
        column.entries.pop("least_variance", None)  # which only a fit needs
    families: list[dict[str, object]] = [{"name": of_levels}] if coded else []
    if len(correlated) < len(numeric):
        families.append({"name": of_numbers})
    if blocks:
        families.append(
            {
                "name": "correlated-gaussian",
                "blocks": [list(map(correlated.index, block)) for block in blocks],
                "correlations": clusters.entries.get("correlations"),
            }
        )
    for key in "costs", "bundles", "correlations", "smoothing":
        clusters.entries.pop(key, None)
    clusters.entries["families"] = families
    clusters.entries.setdefault("gamma", 1.0)  # which objects did not have


def _bundles(clusters: Fields, n_numbers: int) -> list[list[int]]:
    """Return version 2's covariance blocks, as lists of positions among all numeric columns."""
    listed = clusters.get("bundles", list)
    clusters.require(all(type(block) is list for block in listed), "bundles", "lists of columns")
    return [
        Fields({"bundles": block}).indices("bundles", (len(block),), n_numbers).tolist()
        for block in listed
    ]
