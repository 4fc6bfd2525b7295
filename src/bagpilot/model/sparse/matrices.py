"""Compiled arithmetic on small matrices, for which a call of BLAS would cost more than the work.

Each runs over the smaller matrix's rows and columns, so it can read or fill a corner of another.
"""

from bagpilot.arrays import Floats
from bagpilot.model.compiling import subroutine


@subroutine
def clear(matrix: Floats) -> None:
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            matrix[row, column] = 0.0


@subroutine
def transpose(matrix: Floats, out: Floats) -> None:
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            out[row, column] = matrix[column, row]


@subroutine
def copy_symmetric(square: Floats, out: Floats) -> None:
    """From the lower triangle alone: an unstable plant would blow up any rounding between them."""
    for row in range(len(square)):
        for column in range(row + 1):
            out[row, column] = out[column, row] = square[row, column]


@subroutine
def add_product(left: Floats, right: Floats, sign: float, total: Floats) -> None:
    """`total += sign * left @ right`. Four rows of `right` at a time spare stores to memory."""
    size = min(left.shape[1], right.shape[0])
    for row in range(total.shape[0]):
        for i in range(0, size, 4):
            j, k, m = min(i + 1, size - 1), min(i + 2, size - 1), min(i + 3, size - 1)
            a, b = sign * left[row, i], sign * left[row, j] * (j > i)
            c, d = sign * left[row, k] * (k > j), sign * left[row, m] * (m > k)
            if a or b or c or d:
                first, second, third, fourth = right[i], right[j], right[k], right[m]
                for column in range(total.shape[1]):
                    near = a * first[column] + b * second[column]
                    total[row, column] += near + c * third[column] + d * fourth[column]
