"""Operations on Arrow columns and ragged arrays that know nothing of languages."""
