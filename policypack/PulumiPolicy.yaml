runtime: go
description: Gives each AWS relationship one owner.
