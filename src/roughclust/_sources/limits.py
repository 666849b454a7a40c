"""The limits on files. A small file past one of them could otherwise fill the memory."""

MOST_COLUMNS = 100_000  # a workbook holds 16,384
MOST_ROW_BYTES = 2**24
# Real tables compress about tenfold. Zip reaches 1,000-fold only on one repeated byte.
MOST_EXPANSION = 500
ALWAYS_ALLOWED_BYTES = 128 * 2**20
# A shorter text may be a level or a question's wording, and may repeat any number of times.
LONG_TEXT_BYTES = 500


def check_width(n_columns: int) -> None:
    """Refuse a file that has too many columns."""
    if n_columns > MOST_COLUMNS:
        raise ValueError(
            f"It has {n_columns:,} columns, and a file may have at most {MOST_COLUMNS:,}. If it "
            "has a column for each case, transpose it."
        )


def check_expansion(what: str, n_bytes: float, file_bytes: int) -> None:
    """Refuse a file of which `what`, such as "its cells", would take too many bytes."""
    if n_bytes > max(ALWAYS_ALLOWED_BYTES, MOST_EXPANSION * file_bytes):
        raise ValueError(
            f"It has {file_bytes:,} bytes, but {what} would expand to "
            f"{n_bytes / 2**20:,.0f} MiB or more. "
            f"Past {ALWAYS_ALLOWED_BYTES // 2**20} MiB, a file may expand at most "
            f"{MOST_EXPANSION}-fold. Load it yourself, and pass the frame."
        )


def long_line_error() -> ValueError:
    return ValueError(
        f"It has a line of more than {MOST_ROW_BYTES // 2**20} MiB. A row may have at most that, "
        f"and {MOST_COLUMNS:,} columns. Check that its lines end."
    )
