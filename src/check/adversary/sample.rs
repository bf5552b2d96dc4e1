//! Which parts of a long spend are altered. Each cheat runs the whole script, so altering every
//! part would cost the square of the spend's length.

/// All of `parts` if they are at most `most`; otherwise so many: a quarter from each end, and pairs
/// of neighbours spread between, so that no stride misses every second part.
pub(super) fn sample<T>(parts: impl IntoIterator<Item = T>, most: usize) -> Vec<T> {
    let parts: Vec<T> = parts.into_iter().collect();
    if parts.len() <= most {
        return parts;
    }
    let end = most / 4;
    let (wanted, middle) = (most - 2 * end, parts.len() - 2 * end);
    let mut is_taken = vec![true; parts.len()];
    is_taken[end..end + middle].fill(false);
    for count in 0..wanted {
        is_taken[end + (count - count % 2) * middle / wanted + count % 2] = true;
    }
    parts
        .into_iter()
        .zip(is_taken)
        .filter_map(|(part, is_taken)| is_taken.then_some(part))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_has_the_size_asked_for_and_both_ends() {
        for (count, most) in (0..80).flat_map(|count| (0..80).map(move |most| (count, most))) {
            assert_eq!(sample(0..count, most).len(), count.min(most));
        }
        assert_eq!(sample(0..100, 8), [0, 1, 2, 3, 50, 51, 98, 99]);
    }
}
