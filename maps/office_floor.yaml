# Six offices, a corridor and a hall, in the format of Nav2's map_server.
image: office_floor.png
resolution: 0.05
origin: [-0.5, -0.5, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
