//! Which functions and variables name which.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::llvm::{Module, Value};
use crate::names;

/// One global that another names, and the instruction that does, unless the other is a variable.
pub(crate) type Edge = (Value, Option<Value>);

pub(crate) struct Graph(HashMap<Value, Vec<Edge>>);

impl Graph {
    pub fn of(module: Module) -> Self {
        let mut edges: HashMap<_, Vec<_>> = HashMap::new();
        for function in module.functions() {
            let named = |instruction| {
                named_in(instruction)
                    .into_iter()
                    .map(move |global| (global, Some(instruction)))
            };
            edges.insert(
                function,
                function
                    .instructions()
                    .into_iter()
                    .flat_map(named)
                    .collect(),
            );
        }
        for variable in module.variables() {
            edges.insert(
                variable,
                named_in(variable)
                    .into_iter()
                    .map(|global| (global, None))
                    .collect(),
            );
        }
        Self(edges)
    }

    fn edges(&self, global: Value) -> &[Edge] {
        self.0.get(&global).map_or(&[], Vec::as_slice)
    }

    pub fn named_by(&self, global: Value) -> impl Iterator<Item = Value> {
        self.edges(global).iter().map(|&(named, _)| named)
    }

    /// These, and all that lead to one of them.
    pub fn reaching(&self, ends: impl IntoIterator<Item = Value>) -> HashSet<Value> {
        let mut users: HashMap<_, Vec<_>> = HashMap::new();
        for (&user, edges) in &self.0 {
            edges
                .iter()
                .for_each(|&(named, _)| users.entry(named).or_default().push(user));
        }
        let (mut found, mut pending) = (HashSet::new(), Vec::from_iter(ends));
        while let Some(global) = pending.pop() {
            if found.insert(global) {
                pending.extend(users.get(&global).into_iter().flatten());
            }
        }
        found
    }

    pub fn leads_back(&self, start: Value) -> bool {
        let reached = self.reach(start).nearest_first;
        reached
            .into_iter()
            .any(|global| self.named_by(global).any(|named| named == start))
    }

    /// All that `start` leads to.
    pub fn reach(&self, start: Value) -> Reach {
        let (mut reach, mut pending) = (
            Reach {
                nearest_first: Vec::new(),
                ways: HashMap::new(),
            },
            VecDeque::from([start]),
        );
        while let Some(user) = pending.pop_front() {
            reach.nearest_first.push(user);
            for &(named, instruction) in self.edges(user) {
                if named != start && !reach.ways.contains_key(&named) {
                    reach.ways.insert(named, (user, instruction));
                    pending.push_back(named);
                }
            }
        }
        reach
    }
}

pub(crate) struct Reach {
    pub nearest_first: Vec<Value>,
    /// The first user of each.
    ways: HashMap<Value, Edge>,
}

impl Reach {
    pub fn nearest_of(&self, ends: &[Value]) -> Option<Value> {
        let mut reached = self.nearest_first.iter().copied();
        reached.find(|global| ends.contains(global))
    }

    /// The instructions on the shortest way to `end`, from the last one back.
    pub fn way_back(&self, end: Value) -> impl Iterator<Item = Value> {
        let steps = std::iter::successors(self.ways.get(&end), |(user, _)| self.ways.get(user));
        steps.filter_map(|&(_, instruction)| instruction)
    }
}

/// The globals among the operands of an instruction or a variable, however deep in constants they are.
pub(crate) fn named_in(user: Value) -> Vec<Value> {
    let (mut found, mut pending) = (
        Vec::new(),
        Vec::from_iter(user.operands().filter_map(Value::as_constant)),
    );
    while let Some(constant) = pending.pop() {
        match constant.as_global() {
            Some(global) => found.push(global),
            None => pending.extend(constant.operands().filter_map(Value::as_constant)),
        }
    }
    found
}

/// The calls of one of our own functions, which the module need not have.
pub(crate) fn calls_of(module: Module, name: &str) -> Vec<Value> {
    module
        .global(&names::ours(name))
        .map_or(Vec::new(), Value::users)
}
