"""Environments with state, as TRL's `environment_factory` takes them, and a reward that reads them."""


class GuessingGame:
    def reset(self, secret=3, **row):
        self.secret = secret
        self.guesses = []
        return " Guess my number."

    def guess(self, number: int) -> str:
        """Guesses the secret number.

        Args:
            number: The guess.
        """
        self.guesses.append(number)
        return "correct" if number == self.secret else "higher" if number < self.secret else "lower"

    def get_reward(self):
        return float(self.secret in self.guesses)


class Counter:
    def reset(self, **row):
        self.count = 0

    def increment(self, step: int) -> int:
        """Increments the counter.

        Args:
            step: How much to add.
        """
        self.count += step
        return self.count


GAMES = {"guess": GuessingGame, "count": Counter}


def few_guesses(environments, **kwargs):
    return [-len(game.guesses) if isinstance(game, GuessingGame) else None for game in environments]
