def total(prices):
    """
    >>> total([1, 2])
    4
    """
    return sum(prices)


def cheapest(prices):
    """
    >>> cheapest([])
    0
    """
    return min(prices)
