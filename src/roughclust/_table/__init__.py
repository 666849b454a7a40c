"""From the user's table to codes and scaled numbers, under a schema frozen at fit."""
