"""Tomorrow's probability of each type of attack, and whether that is better than guessing."""

from vedette.forecast.forecasting import Forecast, forecast

__all__ = ["Forecast", "forecast"]
