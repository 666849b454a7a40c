"""The limits on files. A small file past one of them could otherwise fill the memory."""

MOST_COLUMNS = 100_000  # a workbook holds 16,384, and Stata 32,767 in most editions
MOST_ROW_BYTES = 2**24
# Text compresses about tenfold, and the deflate of gzip and zip never more than 1,032-fold.
MOST_EXPANSION = 500
ALWAYS_ALLOWED_BYTES = 128 * 2**20


def check_width(n_columns: int) -> None:
    if n_columns > MOST_COLUMNS:
        raise ValueError(
            f"It has {n_columns:,} columns, and a file may have at most {MOST_COLUMNS:,}. If it "
            "has a column for each case, transpose it."
        )


def allowed_bytes(file_bytes: int) -> int:
    """Return the most bytes to which a file of this size may expand."""
    return max(ALWAYS_ALLOWED_BYTES, MOST_EXPANSION * file_bytes)


def check_expansion(what: str, n_bytes: float, file_bytes: int) -> None:
    """Refuse a file of which `what`, such as "its cells", would take too many bytes."""
    if n_bytes > allowed_bytes(file_bytes):
        raise ValueError(
            f"It has {file_bytes:,} bytes, but {what} would expand to {n_bytes / 2**20:,.0f} MiB. "
            f"Past {ALWAYS_ALLOWED_BYTES // 2**20} MiB, a file may expand at most "
            f"{MOST_EXPANSION}-fold. Load it yourself, and pass the frame."
        )


def long_line_error() -> ValueError:
    return ValueError(
        f"It has a row of more than {MOST_ROW_BYTES // 2**20} MiB, which is the most that a row "
        "may have. Check that its lines end, and that its quotes close."
    )
