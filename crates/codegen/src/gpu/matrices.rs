//! Products of `simdgroup_matrix`. The tensor cores do those whose right factor is `half` or `bfloat`. The others would
//! lose bits there, and go through shuffles.
//!
//! The tensor cores multiply 16 x 16 by 16 x 8. So a product waits until its result is needed, and by then has often
//! found the neighbours that make up such a one.

use assay_ir::{Binary, Cast, CrossLane, Event, Op, Program, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Writer, number};
use crate::text::{Operand, Ty};

/// The factors of the products that wait are held in registers.
const MAX_WAITING: usize = 32;
const FLOAT: Ty = Ty::Scalar(Type::Float);
const HALF: u8 = 1;
const BFLOAT: u8 = 2;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Left,
    Right,
}

/// A lane's two elements of a matrix that goes to the tensor cores as a tile.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Factor {
    pub side: Side,
    pub elements: [Value; 2],
    format: u8,
}

/// Which floats have a value of a 16-bit format.
pub struct Narrowness {
    /// By value: a bit for each such format.
    formats: Vec<u8>,
    is_ampere: bool,
}

impl Narrowness {
    #[expect(clippy::wildcard_enum_match_arm, reason = "any other value counts as wide")]
    pub fn new(program: &Program, is_ampere: bool) -> Self {
        let mut this = Self { formats: vec![0; program.values.len()], is_ampere };
        for value in program.instructions().filter(|&value| program[value].ty == Type::Float) {
            let of_all = |args: &[Value]| args.iter().fold(HALF | BFLOAT, |all, &arg| all & this.formats[arg]);
            this.formats[value] = match program[value].op {
                Op::Constant(0) | Op::Unset(_) => HALF | BFLOAT,
                Op::Cast(Cast::HalfToFloat) => HALF,
                Op::Phi => of_all(&program[value].args),
                Op::Select => of_all(&program[value].args[1..]),
                _ if this.bits_of(program, value).is_some() && is_ampere => BFLOAT,
                _ => 0,
            };
        }
        this
    }

    /// The 16 bits that a float was converted from.
    pub fn bits_of(&self, program: &Program, value: Value) -> Option<Value> {
        let operand_of = |value: Value, op: Op| (program[value].op == op).then(|| program[value].args[0]);
        operand_of(value, Op::Cast(Cast::HalfToFloat)).or_else(|| {
            let high = operand_of(value, Op::Cast(Cast::Bits))?;
            let bits = operand_of(operand_of(high, Op::Binary(Binary::Shl))?, Op::Cast(Cast::ZExt))?;
            (program.constant(program[high].args[1]) == Some(16) && program[bits].ty == Type::Int(16)).then_some(bits)
        })
    }

    /// The right factor of a product for the tensor cores, and then the left one if it is as narrow.
    pub fn narrow_factors(&self, program: &Program, value: Value) -> Vec<Factor> {
        let (Op::CrossLane(CrossLane::MatrixMultiply(_)), &[a0, a1, b0, b1, _]) =
            (&program[value].op, &program[value].args[..])
        else {
            return Vec::new();
        };
        let (left, right) = (self.formats[a0] & self.formats[a1], self.formats[b0] & self.formats[b1]);
        let (formats, count) =
            if left & right != 0 { (left & right, 2) } else { (right, usize::from(right != 0 && self.is_ampere)) };
        let format = if formats & HALF != 0 { HALF } else { BFLOAT };
        let sides = [(Side::Right, [b0, b1]), (Side::Left, [a0, a1])].into_iter().take(count);
        sides.map(|(side, elements)| Factor { side, elements, format }).collect()
    }
}

/// A product that has not been written yet.
struct Product {
    /// The runtime's function.
    name: String,
    /// A tile, or two floats.
    left: Vec<Operand>,
    right: Operand,
    results: [Option<Value>; 2],
}

pub struct Products {
    pub narrowness: Narrowness,
    /// By value: how many instructions use it.
    uses: Vec<u32>,
    /// The factors that the current block has as tiles.
    pub factors: FxHashMap<Factor, Operand>,
    waiting: Vec<Product>,
    /// The arithmetic that waits with them, and the values of both.
    dependants: Vec<Value>,
    unwritten: FxHashSet<Value>,
}

impl Products {
    pub fn new(program: &Program, is_ampere: bool) -> Self {
        let mut uses = vec![0; program.values.len()];
        program.instructions().flat_map(|value| &program[value].args).for_each(|&arg| uses[arg] += 1);
        let (factors, waiting, dependants, unwritten) = <_>::default();
        Self { narrowness: Narrowness::new(program, is_ampere), uses, factors, waiting, dependants, unwritten }
    }

    pub fn use_tensor_cores(&self, program: &Program) -> bool {
        program.instructions().any(|value| !self.narrowness.narrow_factors(program, value).is_empty())
    }
}

impl Writer<'_> {
    /// Returns whether the instruction waits. If not, its operands have been written.
    pub(super) fn postpone(&mut self, value: Value) -> bool {
        let (program, products) = (self.program, &self.products);
        let (op, args) = (&program[value].op, &program[value].args);
        let (factors, waits) =
            (products.narrowness.narrow_factors(program, value), |arg| products.unwritten.contains(arg));
        if let (&Op::CrossLane(CrossLane::MatrixMultiply(element)), false) = (op, factors.is_empty()) {
            let continues = products.waiting.iter().any(|product| product.results[element] == Some(args[4]));
            let is_full = element == 0 && products.waiting.len() >= MAX_WAITING;
            if is_full || args[..4].iter().any(waits) || (waits(&args[4]) && !continues) {
                self.write_products();
            }
            self.add_product(value, element, &factors);
        } else if args.iter().any(waits)
            && matches!(op, Op::Cast(_) | Op::Binary(_) | Op::Select | Op::Math(_) | Op::Compare(_))
        {
            self.products.dependants.push(value);
        } else {
            if args.iter().any(waits) || matches!(op, Op::Notice(Event::Barrier { is_simdgroup: false, .. })) {
                self.write_products();
            }
            return false;
        }
        self.products.unwritten.insert(value)
    }

    fn add_product(&mut self, value: Value, element: usize, factors: &[Factor]) {
        let (program, args) = (self.program, &self.program[value].args);
        if let Some(Product { results: [Some(first), second @ None], .. }) = self.products.waiting.last_mut()
            && element == 1
            && program[*first].args[..4] == args[..4]
        {
            return *second = Some(value);
        }
        let format = if factors[0].format == HALF { "half" } else { "bfloat" };
        let (name, left) = match factors.get(1) {
            Some(&left) => (format!("multiply_{format}"), vec![self.factor(left)]),
            None => (format!("multiply_float_by_{format}"), vec![self.operand(args[0]), self.operand(args[1])]),
        };
        let (right, results) = (self.factor(factors[0]), [0, 1].map(|index| (index == element).then_some(value)));
        self.products.waiting.push(Product { name, left, right, results });
    }

    fn factor(&mut self, factor: Factor) -> Operand {
        if !self.products.factors.contains_key(&factor) {
            let halves = factor.elements.map(|element| match self.products.narrowness.bits_of(self.program, element) {
                Some(bits) => self.operand(bits),
                None if factor.format == HALF => {
                    self.b.convert(Cast::FloatToHalf, &self.operand(element), Type::Int(16))
                }
                None => {
                    let bits = self.b.cast("bitcast", &self.operand(element), Type::I32);
                    self.b.with_constant("lshr", &bits, 16)
                }
            });
            let tile = self.tile_from(factor.side, halves);
            self.products.factors.insert(factor, tile);
        }
        self.products.factors[&factor].clone()
    }

    /// The form that the tensor cores take, from the bits of a lane's two elements.
    pub(super) fn tile_from(&mut self, side: Side, halves: [Operand; 2]) -> Operand {
        let [low, high] = halves.map(|half| self.b.resize(&half, Type::I32, false));
        let high = self.b.with_constant("shl", &high, 16);
        let tile = self.b.binary("or", &low, &high);
        if side == Side::Right { self.call(Ty::I32, "transposed", &[&tile]) } else { tile }
    }

    pub(super) fn multiply_floats(&mut self, value: Value, element: usize) -> Operand {
        let [a0, a1, b, c] = [0, 1, 2 + element, 4].map(|index| self.operand(self.program[value].args[index]));
        self.call(FLOAT, "multiply_floats", &[&a0, &a1, &b, &c])
    }

    /// Writes all that waits.
    pub(super) fn write_products(&mut self) {
        let mut rest = std::mem::take(&mut self.products.waiting);
        while !rest.is_empty() {
            let first = rest.remove(0);
            if first.left.len() == 1 { self.write_narrow(first, &mut rest) } else { self.write_split(first, &mut rest) }
        }
        self.products.unwritten.clear();
        std::mem::take(&mut self.products.dependants).into_iter().for_each(|value| self.instruction(value));
    }

    fn addends(&self, product: &Product) -> [Option<Value>; 2] {
        product.results.map(|result| Some(self.program[result?].args[4]))
    }

    /// The place of the product that adds to this one's result, if nothing else uses that.
    fn successor(&self, product: &Product, rest: &[Product]) -> Option<usize> {
        let is_private = product.results.iter().flatten().all(|&result| self.products.uses[result] == 1);
        rest.iter().position(|next| is_private && next.name == product.name && self.addends(next) == product.results)
    }

    /// Writes a product with one below it that has the same right factor, and the next step of both sums.
    fn write_narrow(&mut self, upper: Product, rest: &mut Vec<Product>) {
        let is_ready = |other: &Product| self.addends(other).iter().flatten().all(|&it| self.operands[it].is_some());
        let lower =
            rest.iter().position(|other| other.name == upper.name && other.right == upper.right && is_ready(other));
        let first = Vec::from_iter([upper].into_iter().chain(lower.map(|place| rest.remove(place))));
        let places = first.iter().map(|product| self.successor(product, rest)).collect::<Option<Vec<_>>>();
        let places = places.filter(|places| places.iter().all(|&place| rest[place].right == rest[places[0]].right));
        let mut second = Vec::new();
        for product in first.iter().filter(|_| places.is_some()) {
            second.extend(self.successor(product, rest).map(|place| rest.remove(place)));
        }

        let (sums, none) = (self.start_sums(&first), number(0));
        let mut arguments = vec![&sums];
        for step in [&first, &second].into_iter().filter(|step| !step.is_empty()) {
            arguments.extend([&step[0].left[0], step.get(1).map_or(&none, |lower| &lower.left[0]), &step[0].right]);
        }
        let (suffix, last) = if second.is_empty() { ("", &first) } else { ("_twice", &second) };
        self.call(Ty::VOID, &format!("{}{suffix}", first[0].name), &arguments);
        for (index, result) in last.iter().flat_map(|product| product.results).enumerate() {
            let sum = self.sum(&sums, index);
            result.into_iter().for_each(|result| self.operands[result] = Some(sum.clone()));
        }
    }

    /// Writes a product whose left factor has floats, and all that only add to it.
    fn write_split(&mut self, mut product: Product, rest: &mut Vec<Product>) {
        let sums = self.start_sums(std::slice::from_ref(&product));
        loop {
            self.call(Ty::VOID, &product.name, &[&sums, &product.left[0], &product.left[1], &product.right]);
            let Some(place) = self.successor(&product, rest) else { break };
            product = rest.remove(place);
        }
        for (index, result) in product.results.into_iter().enumerate().filter_map(|(index, it)| Some((index, it?))) {
            let [upper, lower] = [index, 2 + index].map(|index| self.sum(&sums, index));
            self.operands[result] = Some(self.call(FLOAT, "join_split", &[&upper, &lower]));
        }
    }

    /// Four floats that hold what up to two products add to, and then zeros.
    fn start_sums(&mut self, products: &[Product]) -> Operand {
        let (sums, addends) = (self.b.reserve(16), Vec::from_iter(products.iter().flat_map(|it| self.addends(it))));
        for index in 0..4 {
            let addend = addends.get(index).copied().flatten().map_or(FLOAT.constant(0), |addend| self.operand(addend));
            let place = self.b.at(&sums, 4 * index);
            self.b.store(&addend, &place);
        }
        sums
    }

    fn sum(&mut self, sums: &Operand, index: usize) -> Operand {
        let place = self.b.at(sums, 4 * index);
        self.b.load(FLOAT, &place)
    }
}
