"""What a tier's tokens cost."""

from collections.abc import Callable

from shortrein.core.errors import DeskError
from shortrein.models.settings import TierSettings

Price = Callable[[int, int], float]
"""From input and output tokens to US dollars."""


def price_of(name: str, tier: TierSettings) -> Price:
    """The stated price, else the listed one. An unlisted model is free on a server of your own."""
    if tier.input_price is not None and tier.output_price is not None:
        per_input, per_output = tier.input_price / 1e6, tier.output_price / 1e6
        return lambda inputs, outputs: inputs * per_input + outputs * per_output

    from genai_prices import Usage, calc_price

    def listed(inputs: int, outputs: int) -> float:
        usage = Usage(input_tokens=inputs, output_tokens=outputs)
        return float(calc_price(usage, tier.name, provider_id=tier.provider).total_price)

    try:
        listed(1, 1)
    except LookupError:
        if tier.base_url:
            return free
        raise DeskError(
            f"No price is known for {tier.model}, so spending could not be capped. Check the name, or give "
            f"input_price and output_price (US dollars a million tokens) under [models.{name}]."
        ) from None
    return listed


def free(inputs: int, outputs: int) -> float:
    return 0.0
