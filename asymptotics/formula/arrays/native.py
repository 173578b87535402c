"""A graph as machine code, made by LLVM in a few hundredths of a second.

Every array has a fixed place in one block of floats, the *room*, and the code is a list of C
functions of its address: one for each stage between two `outside` nodes. The code holds operations,
sizes and places only. Constants are in the room, so formulas that differ in them share their code.

Entrywise operations keep their order and are never fused, since compensated sums rely on that. A
sum over an axis may be taken in any order.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir

from asymptotics.formula.arrays.analysis import MODERATE
from asymptotics.formula.arrays.blas import as_product, call_product
from asymptotics.formula.arrays.graph import ENTRYWISE, FixedArray, Node, Shape, node, ordered
from asymptotics.formula.arrays.ranges import BAND
from asymptotics.numerics.precision import Floats, ball, precision

REAL, WHOLE = ir.DoubleType(), ir.IntType(64)
_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_IN_C = {
    **{"Abs": "llvm.fabs.f64", "Max": "llvm.maximum.f64", "Min": "llvm.minimum.f64"},
    **{"sqrt": "llvm.sqrt.f64", "root": "llvm.sqrt.f64", "floor": "llvm.floor.f64"},
    **{"power": "pow", "gamma": "tgamma", "loggamma": "lgamma"},
}
"""Any other function has its own name in C's library."""
_ANY_ORDER = ("reassoc", "contract", "nsz")


class Place(NamedTuple):
    start: int
    shape: Shape


class Instruction(NamedTuple):
    op: str
    result: Place
    args: tuple[Place, ...]
    detail: Any = None


class NativeProgram:
    """The inputs lie one after another from the start of the room, and so do the outputs from
    `outputs_start`. With `feedback` each output then replaces the input of its own number. The
    nodes in `first` are found before all others, whether the outputs need them or not."""

    def __init__(
        self,
        outputs: Sequence[Node],
        inputs: Sequence[Node],
        feedback: bool = False,
        first: Sequence[Node] = (),
    ) -> None:
        results = [node("copy", [each], each.shape, k + 1) for k, each in enumerate(outputs)]
        self.size, self._places, self._values = 0, dict[Node, Place](), dict[Place, Any]()
        for each in (*inputs, *results):
            self._places[each] = self._reserve(each.shape)
        self.outputs_start = self._places[results[0]].start
        stages: list[list[Instruction]] = [[]]
        self.outside: list[Node] = []
        """Those that come after each stage but the last."""
        for each in ordered([*first, *results]):
            instruction = self._instruction(each)
            if each.op == "outside":
                self.outside.append(each)
                stages.append([])
            elif instruction:
                stages[-1].append(instruction)
        if feedback:
            whole = (sum(each.size for each in outputs),)
            stages[-1].append(
                Instruction("move", Place(0, whole), (Place(self.outputs_start, whole),))
            )
        self._engine, self.addresses = _compiled(tuple(map(tuple, stages)))

    def start(self, each: Node) -> int:
        return self._places[each].start

    def view(self, room: Floats, each: Node) -> Floats:
        return room[self.start(each) : self.start(each) + each.size].reshape(each.shape)

    def fill(self, room: Floats, error: float = 0) -> Floats:
        """Put in the constants. One that float64 does not hold exactly gets this relative error."""
        with precision(64):
            for (start, shape), value in self._values.items():
                if isinstance(value, FixedArray):
                    room[start : start + math.prod(shape)] = value.array.ravel()
                else:
                    rounded = float(ball(value)) if abs(value) > MODERATE else float(value)
                    room[start] = rounded * (1 + error * (rounded != value))
        return room

    def _reserve(self, shape: Shape) -> Place:
        place = Place(self.size, shape)
        self.size += math.prod(shape)
        return place

    def _instruction(self, each: Node) -> Instruction | None:
        """None if there is nothing to compute."""
        args, detail = tuple(self._places[arg] for arg in each.args), each.detail
        if each.op == "reshape" or (each.op == "take" and isinstance(detail, range)):
            skipped = detail.start * math.prod(each.shape[1:]) if detail else 0
            self._places[each] = Place(args[0].start + skipped, each.shape)
            return None
        if each.op == "input":
            assert each in self._places, each.detail
            return None
        result = self._places[each] = self._places.get(each) or self._reserve(each.shape)
        if each.op == "constant":
            self._values[result] = detail
            return None
        if each.op in ("take", "put"):
            table = detail if isinstance(detail, FixedArray) else FixedArray(np.asarray(detail))
            self._values[indices := self._reserve(table.array.shape)] = table
            return Instruction(each.op, result, (*args, indices))
        return Instruction(each.op, result, args, detail)


@cache
def _machine_name() -> tuple[Any, str, str]:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    features = binding.get_host_cpu_features().flatten()
    return binding.Target.from_default_triple(), binding.get_host_cpu_name(), features


@lru_cache(maxsize=128)
def _compiled(stages: tuple[tuple[Instruction, ...], ...]) -> tuple[Any, list[int]]:
    """The engine, which owns the code, and the address of each stage."""
    from numba.core.compiler_lock import global_compiler_lock  # LLVM is not safe in threads

    module = ir.Module()
    for k, stage in enumerate(stages):
        _Writer(module, f"stage{k}").write(stage)
    with global_compiler_lock:
        target, processor, features = _machine_name()
        machine = target.create_target_machine(processor, features, jit=True)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        code = binding.parse_assembly(str(module))
        tuning = binding.create_pipeline_tuning_options(speed_level=2)
        tuning.slp_vectorization = True
        passes = binding.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(code, passes)
        engine = binding.create_mcjit_compiler(code, machine)
        engine.finalize_object()
        return engine, [engine.get_function_address(f"stage{k}") for k in range(len(stages))]


def _grouped(stage: Sequence[Instruction]) -> Iterator[list[Instruction]]:
    """Entrywise instructions of one shape share a loop. Others go ahead of it if they can."""
    group: list[Instruction] = []
    for each in stage:
        is_loop = each.op in ENTRYWISE and math.prod(each.result.shape) > 1
        made = {other.result for other in group}
        needed = {arg for arg in each.args if any(_overlap(x, arg) for x in made)}
        fits = is_loop and needed <= made and all(x.shape == each.result.shape for x in made)
        if group and not fits and (is_loop or needed):
            yield group
            group = []
        if is_loop:
            group.append(each)
        else:
            yield [each]
    if group:
        yield group


def _overlap(a: Place, b: Place) -> bool:
    return a.start < b.start + math.prod(b.shape) and b.start < a.start + math.prod(a.shape)


def _strides(shape: Shape, labels: Sequence[int]) -> dict[int, int]:
    """The step in the room for a step along each axis that has more than one entry."""
    return {x: math.prod(shape[k + 1 :]) for k, x in enumerate(labels) if shape[k] > 1}


class Access(NamedTuple):
    """An array within a nest of loops: its place so far, and the strides of the loops to come."""

    index: Any
    strides: dict[int, int]
    value: Any = None


class _Writer:
    """The code of one stage."""

    def __init__(self, module: Any, name: str) -> None:
        function = ir.Function(module, ir.FunctionType(ir.VoidType(), [REAL.as_pointer()]), name)
        self._module, (self._room,) = module, function.args
        self._code = ir.IRBuilder(function.append_basic_block())
        self._total, self._chosen = self._code.alloca(REAL), self._code.alloca(REAL)

    def write(self, stage: Sequence[Instruction]) -> None:
        for first, *others in _grouped(stage):
            if first.op in ENTRYWISE:
                self._entrywise([first, *others])
            elif first.op == "move":
                self._entrywise([first._replace(op="copy")])
            elif first.op in ("contract", "largest"):
                self._reduction(first)
            elif first.op in ("take", "put"):
                self._moved(first)
            else:
                self._singular(first)
        self._code.ret_void()

    def _entrywise(self, group: list[Instruction]) -> None:
        shape, made = group[0].result.shape, [each.result for each in group]
        read = list(dict.fromkeys(arg for each in group for arg in each.args if arg not in made))
        is_flat = all(math.prod(x.shape) in (1, math.prod(shape)) for x in read)

        def access(place: Place) -> Access:
            own = (math.prod(place.shape),) if is_flat else place.shape
            return Access(WHOLE(place.start), _strides(own, range(-len(own), 0)))

        def body(reads: list[Access], writes: list[Access]) -> None:
            known = {place: x.value for place, x in zip(read, reads, strict=True)}
            for each, out in zip(group, writes, strict=True):
                known[each.result] = self._scalar(each.op, *(known[arg] for arg in each.args))
                self._code.store(known[each.result], self._address(out.index))

        sizes = (math.prod(shape),) if is_flat else shape
        loops = list(zip(range(-len(sizes), 0), sizes, strict=True))
        self._loops(loops, list(map(access, read)), list(map(access, made)), body)

    def _reduction(self, each: Instruction) -> None:
        """The innermost loop is along the last axis of the largest array."""
        code, arrays = self._code, list(zip((*each.args, each.result), each.detail, strict=True))
        if product := as_product([x.shape for x, _ in arrays], each.detail):
            call_product(code, product, *(self._address(WHOLE(x.start)) for x, _ in arrays))
            return
        sizes = {k: n for x, own in arrays for k, n in zip(own, x.shape, strict=True) if n > 1}
        main = [k for k in max(arrays, key=lambda pair: math.prod(pair[0].shape))[1] if k in sizes]
        order = [*main[:-1], *(k for k in sizes if k not in main), *main[-1:]]
        *reads, out = (Access(WHOLE(x.start), _strides(x.shape, own)) for x, own in arrays)
        self._clear(each.result, -math.inf if each.op == "largest" else 0)

        def add(factors: list[Access], _: list[Access]) -> None:
            total, values = code.load(self._total), [x.value for x in factors]
            if each.op == "largest":
                total = self._scalar("Max", total, values[0])
            else:
                term = code.fmul(*values, flags=_ANY_ORDER) if len(values) > 1 else values[0]
                total = code.fadd(total, term, flags=_ANY_ORDER)
            code.store(total, self._total)

        def in_register(inner: list[Access], outer: list[Access]) -> None:
            code.store(code.load(address := self._address(outer[0].index)), self._total)
            self._loops(loops[split:], inner, [], add)
            code.store(code.load(self._total), address)

        loops = [(k, sizes[k]) for k in order]
        split = max((place + 1 for place, k in enumerate(order) if k in out.strides), default=0)
        self._loops(loops[:split], reads, [out], in_register)

    def _moved(self, each: Instruction) -> None:
        code, (source, indices) = self._code, each.args
        width, is_put = math.prod(source.shape[1:]), each.op == "put"
        if is_put:
            self._clear(each.result, 0)
        with self._loop(indices.shape[0]) as i, self._loop(width) as j:
            other = code.fptosi(code.load(self._address(code.add(i, WHOLE(indices.start)))), WHOLE)
            rows = zip((source, each.result), (i, other) if is_put else (other, i), strict=True)
            old, new = (
                self._address(code.add(code.mul(row, WHOLE(width)), code.add(j, WHOLE(x.start))))
                for x, row in rows
            )
            code.store(code.fadd(code.load(new), code.load(old)) if is_put else code.load(old), new)

    def _singular(self, each: Instruction) -> None:
        from asymptotics.numerics.jacobi import entry_point

        kind = ir.FunctionType(ir.VoidType(), [REAL.as_pointer()] * 2 + [WHOLE] * 3)
        function = self._code.inttoptr(WHOLE(entry_point().address), kind.as_pointer())
        places = [self._address(WHOLE(x.start)) for x in (each.args[0], each.result)]
        numbers = (*each.args[0].shape, int(each.op == "polar"))
        self._code.call(function, [*places, *map(WHOLE, numbers)])

    def _clear(self, place: Place, value: float) -> None:
        with self._loop(math.prod(place.shape)) as i:
            self._code.store(REAL(value), self._address(self._code.add(i, WHOLE(place.start))))

    def _loops(
        self,
        loops: list[tuple[int, int]],
        reads: list[Access],
        writes: list[Access],
        body: Callable[[list[Access], list[Access]], None],
    ) -> None:
        """Each loop is a label and a size. A value is read outside the loops that it lacks."""
        code = self._code
        reads = [
            x if x.strides or x.value else x._replace(value=code.load(self._address(x.index)))
            for x in reads
        ]
        if not loops:
            return body(reads, writes)
        (label, size), *inner = loops

        def moved(x: Access) -> Access:
            if label not in x.strides:
                return x
            index = code.add(x.index, code.mul(i, WHOLE(x.strides[label])), flags=["nsw"])
            return Access(index, {k: stride for k, stride in x.strides.items() if k != label})

        with self._loop(size) as i:
            return self._loops(inner, list(map(moved, reads)), list(map(moved, writes)), body)

    @contextmanager
    def _loop(self, count: int) -> Iterator[Any]:
        if count == 1:
            yield WHOLE(0)
            return
        code, before = self._code, self._code.block
        code.branch(head := code.append_basic_block())
        code.position_at_end(head)
        i = code.phi(WHOLE)
        i.add_incoming(WHOLE(0), before)
        yield i
        i.add_incoming(following := code.add(i, WHOLE(1), flags=["nuw", "nsw"]), code.block)
        after = code.append_basic_block()
        code.cbranch(code.icmp_signed("<", following, WHOLE(count)), head, after)
        code.position_at_end(after)

    def _address(self, index: Any) -> Any:
        return self._code.gep(self._room, [index], inbounds=True)

    def _scalar(self, op: str, *args: Any) -> Any:
        code, x, zero = self._code, args[0], REAL(0)
        if op in _ARITHMETIC:
            return getattr(code, _ARITHMETIC[op])(*args)
        match op:
            case "copy":
                return x
            case "negate":
                return code.fneg(x)
            case "<" | "<=" | "==":
                return code.uitofp(code.fcmp_ordered(op, *args), REAL)
            case "ITE":
                return code.select(code.fcmp_unordered("!=", x, zero), *args[1:])
            case "quotient":
                return code.select(code.fcmp_ordered("==", x, zero), zero, code.fdiv(*args))
            case "sign":  # nan stays nan
                unit = self._scalar("llvm.copysign.f64", REAL(1), x)
                return code.select(code.fcmp_ordered("!=", x, zero), unit, x)
            case "softplus":
                rest = self._scalar("log1p", self._scalar("exp", code.fneg(self._scalar("Abs", x))))
                return code.fadd(self._scalar("Max", x, zero), rest)
            case "shifted":
                needed = code.and_(*(code.fcmp_unordered("!=", each, zero) for each in args))
                return self._rarely(needed, lambda: code.fmul(x, self._scalar("exp", args[1])), x)
            case "excess":
                return self._excess(self._scalar("Abs", x))
        name = _IN_C.get(op, op)
        kind = ir.FunctionType(REAL, [REAL] * len(args))
        return code.call(
            self._module.globals.get(name) or ir.Function(self._module, kind, name), args
        )

    def _excess(self, size: Any) -> Any:
        code, most = self._code, float(MODERATE)
        low = code.and_(*map(code.fcmp_ordered, "<>", [size] * 2, [REAL(1 / most), REAL(0)]))

        def bands() -> Any:
            count = self._scalar("llvm.trunc.f64", code.fdiv(self._scalar("log", size), REAL(BAND)))
            return code.fmul(count, REAL(BAND))

        return self._rarely(code.or_(low, code.fcmp_ordered(">", size, REAL(most))), bands, REAL(0))

    def _rarely(self, condition: Any, value: Callable[[], Any], otherwise: Any) -> Any:
        self._code.store(otherwise, self._chosen)
        with self._code.if_then(condition, likely=False):
            self._code.store(value(), self._chosen)
        return self._code.load(self._chosen)
