"""Loads the desk once, so that its router is trained before the runners race to, and prints an admin key."""

from shortrein.desk.config import Config
from shortrein.runtime.service import Service
from shortrein.store import keys

if __name__ == "__main__":
    with Service.open(Config.find()).database.writing() as connection:
        print(keys.add(connection, "chaos", "admin", by="chaos"))
