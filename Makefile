PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Over a sourced ROS distribution, use its rclpy and its NumPy. The wheels must never stand beside it.
ifdef ROS_DISTRO
VENV_OPTIONS := --system-site-packages
EXTRAS := dev,gym,cluster,onnx
else
EXTRAS := dev,gym,cluster,onnx,ros
endif
# Left free, pip would take the newest Numba and upgrade NumPy for it, under the distribution's feet.
PRESENT_NUMPY = $$($(BIN)/python -m pip list --format=freeze | grep -i '^numpy==')
READY := $(VENV)/ready-$(or $(ROS_DISTRO),wheels)

.PHONY: setup demo test lint compiled bench clean

setup: $(READY)

$(READY): setup.py
	$(PYTHON) -m venv $(VENV_OPTIONS) $(if $(filter-out $@,$(wildcard $(VENV)/ready-*)),--clear) $(VENV)
	touch $(VENV)/COLCON_IGNORE
	$(BIN)/python -m pip install --quiet "pip>=23"
	$(BIN)/python -m pip install --quiet --editable ".[$(EXTRAS)]" $(PRESENT_NUMPY)
	touch $@

demo: setup
	$(BIN)/bagpilot demo $(TASK)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

compiled: setup
	OMP_NUM_THREADS=1 $(BIN)/python test/compile_kernels.py

# A ROS distribution brings pytest plug-ins of its own, built for its own pytest. Tests of nodes
# mostly wait, so three run side by side.
test: setup
	$(MAKE) -j2 lint compiled
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 OMP_NUM_THREADS=1 \
		$(BIN)/python -m pytest -p pytest_timeout -p xdist -n 3 --dist worksteal -q

bench: setup
	$(BIN)/python benchmarks/speed.py

clean:
	rm -rf $(VENV) build src/*.egg-info
