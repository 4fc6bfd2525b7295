extends: four_rooms
name: four_rooms_grid
description: The key and the lock in four rooms, on a grid without physics.
command: {topic: null}
behaviour: {jump: true}
world: {kind: rooms_grid}
animation_speed: 0.25
